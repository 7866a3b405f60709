// What the steps of several parts have in common.

/** The step after which this unit's API server is up, and takes the tokens of the unit's own programs. */
export const ACCESS_READY = 'own-tokens';
/** How often what is kept in the cluster is looked at again, in case it was deleted by hand. */
export const RECHECK_SECONDS = 600;

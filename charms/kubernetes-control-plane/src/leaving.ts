/** For a unit's status in the goal state. */
export const isLeaving = (status: string): boolean => status === 'dying' || status === 'terminated';

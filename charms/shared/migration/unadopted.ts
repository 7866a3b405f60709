import { blocked, type HandlerContext, type Stop } from 'charmkit';

/** The settings of a unit whose services still run as the Python charm left them. */
export interface Unadopted {
  takeOver: 'held';
}

export const UNADOPTED: Unadopted = { takeOver: 'held' };

export const isUnadopted = (settings: object | undefined): settings is Unadopted =>
  settings !== undefined && 'takeOver' in settings;

/** To the charm's own code, an unadopted unit is one that has applied no settings yet. */
export function ownSettings<S extends object>(settings: S | Unadopted | undefined): S | undefined {
  return isUnadopted(settings) ? undefined : settings;
}

/** For an action that needs the charm's own settings to start from. */
export function afterAdoption<D, F, S extends object, Params, Result>(
  handler: (context: HandlerContext<D, F, S>, params: Params) => Result,
): (context: HandlerContext<D, F, S | Unadopted>, params: Params) => Result | Stop {
  return (context, params) => {
    const { settings, agreed, unit } = context;
    if (isUnadopted(settings)) return blocked(`finish the take-over first: juju run ${unit.application}/leader adopt`);
    // A unit that is still to be adopted has to be on the version that the Python charm left.
    if (isUnadopted(agreed)) return blocked('the take-over has not reached every unit; wait for it to end');
    return handler({ ...context, settings, agreed }, params);
  };
}

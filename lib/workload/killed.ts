/** Thrown by a simulated machine to play SIGKILL. Nothing in the framework catches it. */
export class Killed extends Error {
  override name = 'Killed';
}

import type { Command } from 'commander';
import { UsageError } from '../errors.js';
import { chooseModel, confirm, modelCommand, type Session } from './session.js';

/** Chooses the model in `[model.]rest`, and gives the rest. These commands take no `-m`. */
function withinModel(session: Session, text: string): string {
  const [, model, rest = text] = /^(.+)\.([^.]+)$/.exec(text) ?? [];
  chooseModel(session, model);
  return rest;
}

async function offer(session: Session, spec: string, name?: string): Promise<void> {
  const { application, endpoints, url } = await session.call('offer', { endpoints: withinModel(session, spec), name });
  const names = endpoints.map((endpoint) => endpoint.name).join(', ');
  session.err(`Application "${application}" endpoints [${names}] available at "${url}"\n`);
}

async function removeOffers(
  session: Session,
  urls: string[],
  flags: { force?: boolean; yes?: boolean },
): Promise<void> {
  if (flags.force && !flags.yes) {
    const warning = `WARNING! This command will remove offers: ${urls.join(', ')}\nThis includes all relations to those offers.\n`;
    await confirm(session, warning, 'offer removal: aborted; answer y, or give -y');
  }
  for (const url of urls) await session.call('removeOffer', { name: withinModel(session, url), force: flags.force });
}

export function addOfferCommands(program: Command, session: Session): void {
  program
    .command('offer <endpoints> [offer-name]')
    .description('Offer [model.]application:endpoint[,endpoint] to other models')
    .action((spec: string, name?: string) => offer(session, spec, name));

  program
    .command('remove-offer <offers...>')
    .description('Remove offers, each [model.]offer')
    .option('--force', 'remove their relations too')
    .option('-y, --yes', 'do not ask')
    .action((urls: string[], flags: { force?: boolean }) => removeOffers(session, urls, flags));

  modelCommand(
    program,
    session,
    'consume <model.offer> [name]',
    "Give another model's offer a name in this one",
  ).action(async (url: string, alias?: string) => {
    if (/\.[^.]*:/.test(url)) throw new UsageError(`saas offer "${url}" shouldn't include endpoint`);
    session.err(`Added ${url} as ${await session.call('consume', { url, alias })}\n`);
  });

  modelCommand(program, session, 'remove-saas <names...>', 'Remove consumed offers, with their relations')
    .option('--force', 'do not wait for the other model')
    .option('--no-wait', 'no effect')
    .action(async (names: string[], { force }: { force?: boolean }) => {
      for (const name of names) await session.call('removeSaas', { name, force });
    });
}

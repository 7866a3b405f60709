import { option } from 'charmkit';

/** The confined snaps can read /root/cdk, and the charms put nothing else in this folder. */
export const FOLDER = '/root/cdk/extra-files';

export const FILES_OPTION = 'extra-files';
export const SECRET_OPTION = 'extra-files-secret';

export const pathOf = (name: string): string => `${FOLDER}/${name}`;

export const extraFilesConfig = {
  [FILES_OPTION]: option.string({
    description: `A YAML map of file names to their text. Each unit has them in ${FOLDER}, and a change restarts the programs whose flags or config name the file.`,
    default: '{}',
  }),
  [SECRET_OPTION]: option.secret({
    description: `A Juju secret whose keys are further files in ${FOLDER}, for those that hold a credential.`,
  }),
};

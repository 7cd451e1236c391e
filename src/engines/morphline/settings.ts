// The settings that the morphline sink and interceptor share. The commands load only when one is configured.

import { existsSync } from 'node:fs';
import { unescape as decodePercents } from 'node:querystring';
import { didYouMean } from '../../config/problems.ts';
import type { Setting } from '../../config/scope.ts';
import { setting } from '../../config/settings.ts';
import { messageOf } from '../../errors.ts';
import type { Hocon, HoconObject } from '../../formats/hocon/resolve.ts';
import type { SolrCore } from './command.ts';

const keys = setting.group({
  file: setting.path('morphlineFile', { doc: 'The HOCON file.' }),
  id: setting.string('morphlineId', { optional: true, doc: 'Which of its morphlines; the first unless set.' }),
  variables: setting.map('morphlineVariable.', { doc: "Values that override the file's own.", secretKeys: /pass/i }),
  faultTolerance: setting.ignored(
    ['isProductionMode', 'isIgnoringRecoverableExceptions', 'recoverableExceptionClasses'],
    'An event that the morphline fails on is a dead letter, and a failure of Solr is tried again.',
  ),
});

function commandsOf({ morphlines }: HoconObject, id: string | undefined): Hocon[] {
  if (!Array.isArray(morphlines) || morphlines.length === 0) throw new Error('It has no list called morphlines.');
  const all = morphlines as (HoconObject | null)[];
  const ids = all.map((morphline) => String(morphline?.id));
  const chosen = all[id === undefined ? 0 : ids.indexOf(id)];
  if (!chosen) throw new Error(`No morphline has the id ${id}, only ${ids.join(', ')}.${didYouMean(id ?? '', ids)}`);
  if (!Array.isArray(chosen.commands)) throw new Error('The morphline has no list called commands.');
  return chosen.commands;
}

/** The commands of the chosen morphline, once they are known to compile. */
export function morphlineSetting({ withSolr }: { withSolr: boolean }): Setting<Hocon[]> {
  return {
    docs: keys.docs,
    async read(scope) {
      const { file, id, variables } = await keys.read(scope);
      if (!file) return [];
      const { confDir, env, properties } = scope.reading.launch;
      if (scope.reading.launch.checkOnly && !existsSync(file)) {
        scope.warn(
          'morphlineFile',
          `names ${file}, which does not exist on this machine, so its commands are not checked.`,
        );
        return [];
      }
      const { readHocon } = await import('../../formats/hocon/resolve.ts');
      const { compileMorphline } = await import('./compile.ts');
      const solr = async (url: string): Promise<SolrCore> => {
        const { password } = new URL(url);
        if (password) for (const form of [password, decodePercents(password)]) scope.hideFromLogs(form);
        return { isField: () => true, load() {} };
      };
      try {
        const commands = commandsOf(readHocon(file, variables, { ...env, ...properties }), id);
        await compileMorphline(commands, { confDir, solr: withSolr ? solr : undefined });
        return commands;
      } catch (error) {
        scope.error('morphlineFile', `cannot be used. ${messageOf(error)}`);
        return [];
      }
    },
  };
}

// Where a plugin's module lies.

import { readdirSync, type Stats, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { resolve as resolveImport } from 'import-meta-resolve';
import { attempt } from '../../native-free/checks/attempt.ts';
import { confFilesOf, type Launch } from './topology.ts';

const INSTALL_DIR = fileURLToPath(new URL('../../../', import.meta.url));
const PACKAGE_NAME = /^(@[\w.-]+\/)?\w[\w.-]*(\/[\w./-]+)?$/;

const statOf = (path: string): Stats | undefined => attempt(() => statSync(path));

/** Flume's launcher takes its own place for the home, so the variable is often unset. `-c` then leads there. */
export function flumeHomeOf({ env, confDir }: Launch): string {
  if (env.FLUME_HOME) return env.FLUME_HOME;
  const jars = confDir ? attempt(() => readdirSync(join(confDir, '../lib'))) : undefined;
  return confDir && jars?.some((name) => name.startsWith('flume-ng-core')) ? dirname(confDir) : INSTALL_DIR;
}

/** The plugins.d directories, and the places that a relative path or a package is looked for from. */
export function pluginRoots(launch: Launch): { pluginDirs: string[]; bases: string[] } {
  const { pluginsPath } = launch;
  const confDirs = new Set(
    confFilesOf(launch)
      .map((file) => dirname(resolve(file)))
      .reverse(),
  );
  const usual = [...confDirs, flumeHomeOf(launch)].map((home) => join(home, 'plugins.d'));
  const pluginDirs = (pluginsPath.length > 0 ? pluginsPath : usual).filter((path) => statOf(path)?.isDirectory());
  return { pluginDirs, bases: [...new Set([...confDirs, process.cwd(), ...pluginDirs])] };
}

function importedFrom(directory: string, specifier: string): string[] {
  return attempt(() => [fileURLToPath(resolveImport(specifier, pathToFileURL(join(directory, '/')).href))]) ?? [];
}

/** A folder's own package, whether that has `exports` or `main`, or its index. */
function entriesOf(folder: string, name: string): string[] {
  const main = attempt(() => createRequire(import.meta.url).resolve(folder));
  return importedFrom(folder, name).concat(main ?? []);
}

/** The URL of the file or package that `type` names, if there is one. */
export function findPlugin(type: string, isFile: boolean, launch: Launch): string | undefined {
  const { pluginDirs, bases } = pluginRoots(launch);
  // Flume keeps each plugin in a folder of its own, with its code in lib.
  const folders = pluginDirs.flatMap((dir) =>
    readdirSync(dir)
      .sort()
      .flatMap((name) => [join(dir, name), join(dir, name, 'lib')]),
  );
  const candidates = isFile ? [...bases, ...folders].map((base) => resolve(base, type)) : [];
  if (PACKAGE_NAME.test(type)) {
    candidates.push(...bases.flatMap((base) => importedFrom(base, type)));
    for (const dir of pluginDirs) candidates.push(...entriesOf(join(dir, type), type));
  }
  const path = candidates.find((candidate) => statOf(candidate)?.isFile());
  return path && pathToFileURL(path).href;
}

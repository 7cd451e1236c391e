// Module hooks. A plugin gets the running agent's own copy of the package, whether or not it has one installed.
import type { ResolveHook } from 'node:module';

export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, /^millrace(\/|$)/.test(specifier) ? { ...context, parentURL: import.meta.url } : context);

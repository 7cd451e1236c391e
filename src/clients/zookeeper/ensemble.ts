import type { Endpoint } from '../../net/connection.ts';
import { parseEndpoint } from '../../net/endpoint.ts';

const DEFAULT_PORT = 2181;

/** The servers of one ZooKeeper, and the node that stands for its root. */
export interface Ensemble {
  readonly servers: readonly Endpoint[];
  /** Empty, or a path such as `/kafka`. */
  readonly root: string;
}

/** Joins the parts of a node's path, with one slash before each name. The root is the empty path. */
export function nodePath(...parts: readonly string[]): string {
  const names = parts.flatMap((part) => part.split('/')).filter(Boolean);
  return names.map((name) => `/${name}`).join('');
}

/** Reads `host:port,host:port/root`. The message of an error continues "KEY ...". */
export function parseEnsemble(text: string, defaultPort = DEFAULT_PORT): Ensemble {
  const [list, ...root] = text.trim().split('/');
  const items = list.split(/[\s,]+/).filter(Boolean);
  if (items.length === 0) throw new Error('names no ZooKeeper server.');
  const servers = items.map((item) => {
    const server = parseEndpoint(item, defaultPort);
    if (server) return server;
    throw new Error(`must list ZooKeeper's servers as host:port with commas between, and "${item}" is not one.`);
  });
  if (/,.*:\d+/.test(root.join('/'))) throw new Error('must give its path once, after the last server.');
  return { servers, root: nodePath(...root) };
}

export const describeEnsemble = ({ servers, root }: Ensemble): string =>
  servers.map(({ host, port }) => `${host}:${port}`).join() + root;

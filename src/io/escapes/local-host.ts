import { lookup, lookupService } from 'node:dns/promises';
import { hostname } from 'node:os';

const address = async (): Promise<string> => (await lookup(hostname(), { order: 'ipv4first' })).address;

/** The escapes in square brackets. As in Java, a name that cannot be had in reverse is the address. */
export const LOCAL_HOST_ESCAPES: Readonly<Record<string, () => Promise<string>>> = {
  localhost: async () => hostname(),
  ip: address,
  async fqdn() {
    const ip = await address();
    return lookupService(ip, 0).then(
      (found) => found.hostname,
      () => ip,
    );
  },
};

import { lookup, lookupService } from 'node:dns/promises';
import { hostname, networkInterfaces } from 'node:os';
import { defineInterceptor, preserveExistingSetting } from '../component/interceptor.ts';
import { setting } from '../config/settings.ts';

/** What the machine's own name resolves to. In many containers it does not, and Flume would then set no header. */
async function ownAddress(): Promise<string> {
  const known: { address: string }[] = await lookup(hostname(), { all: true }).catch(() =>
    Object.values(networkInterfaces()).flatMap((addresses) => addresses?.filter(({ internal }) => !internal) ?? []),
  );
  return (known.find(({ address }) => !address.includes(':')) ?? known[0])?.address ?? '127.0.0.1';
}

async function canonicalName(): Promise<string> {
  return lookupService(await ownAddress(), 0).then((service) => service.hostname, hostname);
}

export default defineInterceptor({
  type: 'host',
  aliases: ['org.apache.flume.interceptor.HostInterceptor$Builder'],
  summary: "Adds the machine's address or name.",
  settings: {
    header: setting.string('hostHeader', { default: 'host', doc: "The header's name." }),
    useIP: setting.boolean('useIP', { default: true, doc: 'The address, and not the name.' }),
    preserveExisting: preserveExistingSetting(false),
  },
  async create({ header, useIP, preserveExisting }) {
    const host = await (useIP ? ownAddress() : canonicalName());
    return {
      intercept: (batch) => (preserveExisting ? batch.withDefault(header, host) : batch.withHeader(header, host)),
    };
  },
});

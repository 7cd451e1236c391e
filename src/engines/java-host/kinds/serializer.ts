import { hostedDescription } from '../../../config/java-class.ts';
import type { Context } from '../../../contracts/context.ts';
import { defineSerializer, type FileEncoder } from '../../../contracts/serializer.ts';
import { EMPTY_BATCH } from '../../../event/index.ts';
import { batchFields, partsOf, readFailures } from '../batches.ts';
import { HostedClass } from '../hosted-class.ts';
import { type Link, LinkEndedError } from '../link.ts';

/** When a file fails, its sink drops the encoder without calling `finish`. Java must then forget that file too. */
const abandoned = new FinalizationRegistry<[Link, number]>(([link, id]) => link.tell(['forget', id]));

/** A file's state lives in one Java process. When that ends, the file fails, and the sink goes on in a new one. */
function startFile(hosted: HostedClass, id: number, context: Context): FileEncoder {
  let link: Link | undefined;
  const encoder: FileEncoder = {
    async encode(batches) {
      const own = link ?? (await hosted.link());
      if (!link) abandoned.register(encoder, [own, id]);
      link = own;
      const parts = batches.flatMap((batch) => partsOf(batch));
      const stepAt = (index: number): string => (index === parts.length - 1 ? 'flush' : 'write');
      const replies = await Promise.all(
        parts.map((part, at) => own.ask(['call', id, stepAt(at), ...batchFields(part)])),
      );
      const letters = replies.flatMap((reply, at) => readFailures(reply, parts[at], 'the serializer'));
      context.deadLetter(letters);
      return replies.map((reply) => reply.bytes());
    },
    async finish() {
      try {
        const reply = await link?.ask(['call', id, 'finish']);
        if (reply) readFailures(reply, EMPTY_BATCH, '');
        return reply ? [reply.bytes()] : [];
      } catch (error) {
        if (!(error instanceof LinkEndedError)) throw error;
        context.log.warn(`A file has all of its events, but not what its serializer writes last: ${error.message}`);
        return [];
      }
    },
  };
  return encoder;
}

export default defineSerializer({
  ...hostedDescription({}),
  async create({ java }, context) {
    const hosted = await HostedClass.start(java, context);
    let files = 0;
    return { startFile: () => startFile(hosted, ++files, context) };
  },
});

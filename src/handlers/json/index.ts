import { BadRequestError, defineHandler } from '../../component/handler.ts';
import { loadCharset } from '../../config/charset.ts';
import type { EventInit } from '../../event/builder.ts';
import { JsonEventDecoder } from './event-decoder.ts';

const CHARSET = /;\s*charset\s*=\s*"?([^";\s]+)/i;

/** As in Flume, bodies stay in the request's charset, written Java's way: big-endian, and UTF-16 with a mark. */
async function decodeWide(body: Buffer, name: string, decoder: JsonEventDecoder): Promise<EventInit[]> {
  const [sent, stored] = await Promise.all([loadCharset(name), loadCharset(`${name}BE`)]);
  const mark = name === 'UTF-16' ? '\ufeff' : '';
  return Array.from(decoder.decode(Buffer.from(sent.decode(body))), ({ headers, body }) => ({
    headers,
    body: body.length > 0 ? stored.encode(mark + body.toString()) : '',
  }));
}

export default defineHandler({
  type: 'json',
  aliases: ['org.apache.flume.source.http.JSONHandler'],
  summary: 'Reads a JSON array of events, each with `headers` and a `body`.',
  settings: {},
  create() {
    const decoder = new JsonEventDecoder();
    return {
      getEvents({ headers, body }) {
        if (body.length === 0) throw new BadRequestError('the body is empty; send a JSON array of events');
        const charset = CHARSET.exec(headers['content-type'] ?? '')?.[1].toUpperCase() ?? 'UTF-8';
        if (charset === 'UTF-8' || charset === 'UTF8') return decoder.decode(body);
        if (charset === 'UTF-16' || charset === 'UTF-32') return decodeWide(body, charset, decoder);
        throw new BadRequestError(`the charset must be UTF-8, UTF-16 or UTF-32, not ${charset}`);
      },
    };
  },
});

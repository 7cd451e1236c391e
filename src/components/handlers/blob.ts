import { isUtf8 } from 'node:buffer';
import { setting } from '../../config/settings.ts';
import { defineHandler, type HandlerRequest, isUtf8Encoded, mayBeForm, parametersOf } from '../../contracts/handler.ts';

const FIRST_FIELD = /^[^\s"<{=]+=/;

/** The body, if it is a form. curl gives that type to whatever it sends, and other text has no fields. */
function formIn(request: HandlerRequest): string {
  const text = mayBeForm(request) && isUtf8(request.body) ? request.body.toString() : '';
  return FIRST_FIELD.test(text) && isUtf8Encoded(text) ? text : '';
}

export default defineHandler({
  type: 'blob',
  aliases: ['org.apache.flume.sink.solr.morphline.BlobHandler'],
  summary: "Makes one event of the request's body, with its parameters and `Content-Type` as headers.",
  settings: {
    maxBytes: setting.int('maxBlobLength', {
      optional: true,
      min: 1,
      doc: 'A longer body is cut to this many bytes, and counted. Unless set, nothing is cut.',
    }),
  },
  create: ({ maxBytes = Number.POSITIVE_INFINITY }, { meter, log }) => ({
    getEvents(request) {
      const { body } = request;
      const type = request.headers['content-type'];
      if (body.length > maxBytes) {
        meter.counter('OversizeEventCount').add();
        log.sparingly('warn', 'long', `Cut a body of ${body.length} bytes to maxBlobLength (${maxBytes}).`);
      }
      const headers = { ...(type && { 'Content-Type': type }), ...parametersOf(request, formIn(request)) };
      return [{ headers, body: body.subarray(0, maxBytes) }];
    },
  }),
});

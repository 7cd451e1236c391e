import { defineHandler, parametersOf } from '../component/handler.ts';
import { setting } from '../config/settings.ts';

const FORM = /^application\/x-www-form-urlencoded/i;
/** Jetty's limit. Anything larger is a file that was sent with curl's default type. */
const MAX_FORM_BYTES = 200_000;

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
      const form = type && FORM.test(type) && body.length <= MAX_FORM_BYTES ? body.toString() : '';
      if (body.length > maxBytes) {
        meter.counter('OversizeEventCount').add();
        log.sparingly('warn', 'long', `Cut a body of ${body.length} bytes to maxBlobLength (${maxBytes}).`);
      }
      const headers = { ...(type && { 'Content-Type': type }), ...parametersOf(request, form) };
      return [{ headers, body: body.subarray(0, maxBytes) }];
    },
  }),
});

// An HTTP handler: each line of the request is an event, and the query's parameters are its headers.
import { BadRequestError, defineHandler, parametersOf } from 'millrace';

export default defineHandler({
  type: 'lines',
  summary: 'Makes an event of each line.',
  settings: {},
  create: () => ({
    getEvents(request) {
      const lines = request.body.toString().split(/\r?\n/).filter(Boolean);
      if (lines.length === 0) throw new BadRequestError('the request has no lines');
      const headers = parametersOf(request);
      return lines.map((body) => ({ headers, body }));
    },
  }),
});

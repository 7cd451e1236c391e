// The bulk API: one request, and a verdict on each of its items.
import { gzipBody } from '../../../engines/batched-request/gzip.ts';
import { type Item, Refusal } from '../../../engines/batched-request/outbox.ts';
import { quote, type RestService, retryLater } from '../../../engines/batched-request/rest-service.ts';
import type { HttpResponse } from '../../../net/http-client.ts';
import { RefusingPlaces } from '../../../observe/refusing-places.ts';
import type { Address } from './addresses.ts';
import { bulkBody, type DataStreams } from './bulk-body.ts';
import type { Layout } from './documents.ts';
import { blameFor, describe, isAppendOnly, missingTimeField, type Verdict } from './verdicts.ts';

const PATH = '/_bulk?filter_path=errors,items.*.status,items.*.error';
/** How long a document waits that the server refuses for no clear reason, while it takes others. */
const UNCLEAR_MS = 30_000;
const MAX_DATA_STREAMS = 4096;
/** With an ingest pipeline, Elasticsearch 8.18 to 9.2 may refuse the whole request for one document's JSON. */
const UNREADABLE_DOCUMENT = /(x_content_parse|json_parse|document_parsing)_exception|Duplicate field/;

type Outcome =
  { readonly create: Verdict; readonly index?: never } | { readonly index: Verdict; readonly create?: never };

const NO_ERRORS = Buffer.from('{"errors":false,');
const STORED: Outcome = { create: { status: 201 } };

export interface BulkOptions {
  readonly indexType: string;
  readonly pipeline: string | undefined;
  readonly compression: 'none' | 'gzip';
}

function outcomesIn(response: HttpResponse, count: number): Outcome[] {
  if (response.status === 413) throw new Refusal("The event is larger than the server's http.max_content_length.");
  if (response.status === 400 && UNREADABLE_DOCUMENT.test(response.body.toString())) {
    throw new Refusal(`The server refused the document: ${quote(response)}`);
  }
  // Parsing the items would cost more than writing the documents did.
  if (response.status === 200 && response.body.subarray(0, NO_ERRORS.length).equals(NO_ERRORS))
    return Array(count).fill(STORED);
  const isJson = response.status === 200 && response.headers['content-type']?.includes('json');
  const outcomes: Outcome[] | undefined = isJson ? JSON.parse(response.body.toString()).items : undefined;
  if (outcomes?.length !== count) throw retryLater(`The bulk request was answered with ${quote(response)}`, response);
  return outcomes;
}

const isStored = ({ create, index }: Outcome): boolean =>
  create ? create.status < 300 || create.status === 409 : index.status < 300;

export class BulkSender {
  readonly #outages = new RefusingPlaces<string>();
  readonly #path: string;
  /** Replaced and never changed, so that a request's answer is judged by what was known when it was sent. */
  #streams: DataStreams = { timeFields: new Map(), appendOnly: new Set() };
  #isTyped = false;

  constructor(
    private readonly service: RestService,
    private readonly layout: Layout,
    private readonly options: BulkOptions,
  ) {
    this.#path = options.pipeline ? `${PATH}&pipeline=${encodeURIComponent(options.pipeline)}` : PATH;
  }

  readonly send = async (items: readonly Item<Address>[]): Promise<void> => {
    const known = this.#streams;
    const outcomes = outcomesIn(await this.#post(bulkBody(items, this.layout, known)), items.length);
    const mended: Item<Address>[] = [];
    let passing: Verdict | undefined;
    outcomes.forEach((outcome, at) => {
      const item = items[at];
      const verdict = outcome.create ?? outcome.index;
      if (isStored(outcome)) {
        item.settle();
        if (!this.#outages.isEmpty) this.#outages.end(item.payload.indexName);
      } else if (this.#learnsFrom(item, verdict, known)) mended.push(item);
      else if (this.#isFinal(item, verdict)) item.reject(`The server refused the document: ${describe(verdict)}`);
      else passing ??= verdict;
    });
    if (outcomes.some(isStored)) this.#outages.noteSuccess();
    if (mended.length > 0) await this.send(mended);
    if (passing) throw new Error(`The server did not take every document: ${describe(passing)}`);
  };

  /** Whether the refusal shows a data stream, for which the document is written in another way. */
  #learnsFrom({ batch, index, payload }: Item<Address>, verdict: Verdict, known: DataStreams): boolean {
    const { indexName, givenId } = payload;
    const { timeFields, appendOnly } = this.#streams;
    if (givenId && isAppendOnly(verdict) && !known.appendOnly.has(indexName)) {
      if (!appendOnly.has(indexName))
        this.#streams = { timeFields, appendOnly: new Set([...appendOnly, indexName].slice(-MAX_DATA_STREAMS)) };
      return true;
    }
    const field = missingTimeField(verdict);
    if (!field || known.timeFields.get(indexName) === field || this.layout.hasTime(batch, index, field)) return false;
    if (timeFields.get(indexName) !== field)
      this.#streams = {
        appendOnly,
        timeFields: new Map([...timeFields].slice(1 - MAX_DATA_STREAMS)).set(indexName, field),
      };
    return true;
  }

  #isFinal({ payload: { indexName } }: Item<Address>, verdict: Verdict): boolean {
    const blame = blameFor(verdict);
    if (blame !== 'unclear') return blame === 'document';
    const suspect = verdict.status === 500 ? `${verdict.error?.type} in ${indexName}` : indexName;
    return this.#outages.hasLastedAlone(suspect, UNCLEAR_MS);
  }

  /** Elasticsearch needs a mapping type up to version 6 and refuses one from 8 on, so it gets one when it asks. */
  async #post(lines: Buffer): Promise<HttpResponse> {
    const coding = this.options.compression === 'gzip' ? 'gzip' : undefined;
    const body = coding ? await gzipBody(lines) : lines;
    const post = (typed: boolean): Promise<HttpResponse> => {
      const path = typed ? `${this.#path}&type=${encodeURIComponent(this.options.indexType)}` : this.#path;
      return this.service.send('POST', path, body, 'application/x-ndjson', coding);
    };
    const typed = this.#isTyped;
    const response = await post(typed);
    const objection = typed ? 'unrecognized parameter: [type]' : 'type is missing';
    if (response.status !== 400 || !response.body.includes(objection)) return response;
    this.#isTyped = !typed;
    return post(!typed);
  }
}

// X's API, after its OpenAPI description of version 2 and its guides on app-only access and disconnections.
import assert from 'node:assert/strict';
import { assertKeysAmong, FakeServer, Reply } from './server.js';

export const KEYS = { consumerKey: 'changeme', consumerSecret: 'changeme' };
export const TOKEN = 'AAAA%2Fbearer%3Dtoken';

const ALLOWED = {
  'tweet.fields': `article attachments author_id card_uri community_id context_annotations conversation_id created_at
    display_text_range edit_controls entities geo id in_reply_to_user_id lang note_tweet possibly_sensitive
    public_metrics referenced_tweets reply_settings source text withheld`,
  expansions:
    'attachments.media_keys attachments.poll_ids author_id geo.place_id in_reply_to_user_id referenced_tweets.id',
  'user.fields': 'created_at description entities id location name protected public_metrics url username verified',
  'media.fields': 'alt_text duration_ms height media_key preview_image_url public_metrics type url variants width',
  backfill_minutes: '0 1 2 3 4 5',
};
const RULES_PER_PAGE = 3;
const AUTHOR = {
  id: '7',
  name: 'Example',
  username: 'example',
  location: 'Here',
  description: 'An account',
  public_metrics: { followers_count: 11, following_count: 22, tweet_count: 33 },
};

const pick = (object, names) => Object.fromEntries(Object.entries(object).filter(([name]) => names.includes(name)));

/** Only what was asked for is sent. */
function render({ media, ...post }, query, rules) {
  const asked = (key) => query.get(key)?.split(',') ?? [];
  const includes = {};
  if (asked('expansions').includes('author_id'))
    includes.users = [pick(AUTHOR, ['id', 'name', 'username', ...asked('user.fields')])];
  if (media && asked('expansions').includes('attachments.media_keys')) {
    includes.media = [pick(media, ['media_key', 'type', ...asked('media.fields')])];
  }
  const data = pick(post, ['id', 'text', 'edit_history_tweet_ids', ...asked('tweet.fields')]);
  return `${JSON.stringify({ data, includes, matching_rules: rules?.map(({ id, tag }) => ({ id, tag })) })}\r\n`;
}

export class FakeX extends FakeServer {
  rules = [];
  posts = [];
  /** Replies for the next requests for a stream. */
  refusals = [];
  stream;
  #ruleSerial = 0;

  addRule(value, tag) {
    const rule = { id: `${1_500_000_000_000_000_000n + BigInt(this.#ruleSerial++)}`, value, tag };
    this.rules.push(rule);
    return rule;
  }

  /** As on X, a post reaches only a stream that is open, or that asks for it with `backfill_minutes`. */
  post(text, fields = {}) {
    const id = `${1_800_000_000_000_000_001n + BigInt(this.posts.length)}`;
    const post = {
      id,
      text,
      edit_history_tweet_ids: [id],
      author_id: AUTHOR.id,
      created_at: '2024-05-06T07:08:09.000Z',
    };
    this.posts.push(Object.assign(post, fields));
    if (this.stream) this.stream.response.write(this.lineOf(post));
    return post;
  }

  lineOf(post) {
    const { query, isFiltered } = this.stream;
    const occurs = (term) => post.text.toLowerCase().includes(term.replaceAll('"', '').toLowerCase());
    const rules = isFiltered ? this.rules.filter(({ value }) => value.split(' ').every(occurs)) : undefined;
    return rules?.length === 0 ? '' : render(post, query, rules);
  }

  answer(request, response) {
    const { method, path, query, headers } = request;
    assert.ok(headers['user-agent']);
    if (`${method} ${path}` === 'POST /oauth2/token') return this.#grant(request);
    if (headers.authorization !== `Bearer ${TOKEN}`) {
      return new Reply(401, { title: 'Unauthorized', type: 'about:blank', status: 401, detail: 'Unauthorized' });
    }
    if (path === '/2/tweets/search/stream/rules')
      return method === 'GET' ? this.#listRules(query) : this.#changeRules(request);
    assert.match(`${method} ${path}`, /^GET \/2\/tweets\/(search|sample)\/stream$/);
    for (const [key, values] of query) {
      for (const value of values.split(',')) assert.ok(ALLOWED[key].split(/\s+/).includes(value), `${key}=${value}`);
    }
    if (this.refusals.length > 0) return this.refusals.shift();
    if (this.stream) return new Reply(429, { title: 'ConnectionException', connection_issue: 'TooManyConnections' });
    if (!response.socket?.readable) return;
    this.stream = { response, query, isFiltered: path.includes('search') };
    const { socket } = response;
    const heartbeat = setInterval(() => response.writableEnded || response.write('\r\n'), 20_000);
    response.once('close', () => clearInterval(heartbeat));
    const release = () => {
      if (this.stream?.response === response) this.stream = undefined;
    };
    socket.once('end', release).once('close', release);
    response.writeHead(200, { 'content-type': 'application/json; charset=utf-8' }).write('\r\n');
    if (query.has('backfill_minutes')) for (const post of this.posts) response.write(this.lineOf(post));
  }

  /** Ends the stream as X does for maintenance. */
  disconnect() {
    const error = { title: 'operational-disconnect', disconnect_type: 'UpstreamOperationalDisconnect' };
    this.stream.response.end(`${JSON.stringify({ errors: [error] })}\r\n`);
    this.stream = undefined;
  }

  #grant({ headers, body }) {
    assert.equal(headers['content-type'], 'application/x-www-form-urlencoded;charset=UTF-8');
    assert.equal(body.toString(), 'grant_type=client_credentials');
    if (headers.authorization === `Basic ${btoa(`${KEYS.consumerKey}:${KEYS.consumerSecret}`)}`) {
      return new Reply(200, { token_type: 'bearer', access_token: TOKEN });
    }
    return new Reply(403, { errors: [{ code: 99, message: 'Unable to verify your credentials' }] });
  }

  #listRules(query) {
    assertKeysAmong(Object.fromEntries(query), ['ids', 'max_results', 'pagination_token']);
    const from = Number(query.get('pagination_token') ?? 0);
    const data = this.rules.slice(from, from + RULES_PER_PAGE);
    const next = from + RULES_PER_PAGE < this.rules.length ? String(from + RULES_PER_PAGE) : undefined;
    return new Reply(200, {
      data: data.length > 0 ? data : undefined,
      meta: { result_count: data.length, next_token: next },
    });
  }

  #changeRules({ method, query, headers, body }) {
    assert.equal(`${method} ${headers['content-type']} ${query}`, 'POST application/json ');
    const { add, delete: deletion, ...others } = JSON.parse(body);
    assertKeysAmong(others, []);
    assert.ok(!add !== !deletion, 'a request either adds or deletes');
    if (deletion) {
      assertKeysAmong(deletion, ['ids']);
      this.rules = this.rules.filter(({ id }) => !deletion.ids.includes(id));
      return new Reply(200, { meta: { summary: { deleted: deletion.ids.length, not_deleted: 0 } } });
    }
    const data = [];
    const errors = [];
    for (const rule of add) {
      assertKeysAmong(rule, ['value', 'tag']);
      const { value, tag } = rule;
      const twin = this.rules.find((other) => other.value === value);
      if (twin) errors.push({ value, id: twin.id, title: 'DuplicateRule' });
      else if (value.length > 1024)
        errors.push({ value, title: 'UnprocessableEntity', details: ['The rule is too long.'] });
      else data.push(this.addRule(value, tag));
    }
    return new Reply(201, {
      data: data.length > 0 ? data : undefined,
      errors: errors.length > 0 ? errors : undefined,
      meta: {},
    });
  }
}

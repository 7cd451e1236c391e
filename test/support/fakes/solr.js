// One Solr core, after "Indexing with Update Handlers" in the Reference Guide, and its Schema API.
import assert from 'node:assert/strict';
import { assertKeysAmong, FakeServer, Reply } from './server.js';

const FIELDS = [
  { name: 'id', type: 'string' },
  { name: 'message', type: 'string' },
  { name: 'level', type: 'string' },
  { name: 'timestamp', type: 'pdate' },
  { name: 'tags', type: 'string', multiValued: true },
];
const DYNAMIC_FIELDS = [
  { name: '*_i', type: 'pint' },
  { name: 'ignored_*', type: 'string', multiValued: true },
];
const FORMS = { pint: /^-?\d{1,9}$/, pdate: /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/ };

const failure = (code, msg) => new Reply(code, { responseHeader: { status: code, QTime: 0 }, error: { msg, code } });

/** The members of an object in order, since an update message repeats its keys. */
function membersOf(text) {
  assert.match(text, /^\{"(add|delete)":/);
  const pairs = text.replace(/([{,])"(add|delete)":(?=\{"(?:doc|id|query)":)/g, (_, before, command) =>
    before === '{' ? `[{"${command}":` : `},{"${command}":`,
  );
  return JSON.parse(`${pairs}]`);
}

export class FakeSolr extends FakeServer {
  documents = new Map();
  authorization;

  get coreUrl() {
    return `${this.url}/solr/logs`;
  }

  answer({ method, path, query, headers, body }) {
    if (headers.authorization !== this.authorization) return new Reply(401, '<html>require authentication</html>');
    if (!path.startsWith('/solr/logs/')) return new Reply(404, '<html>Error 404 Not Found</html>');
    assert.equal(query.toString(), 'wt=json');
    const responseHeader = { status: 0, QTime: 0 };
    if (method === 'GET' && path === '/solr/logs/schema') {
      return new Reply(200, {
        responseHeader,
        schema: { uniqueKey: 'id', fields: FIELDS, dynamicFields: DYNAMIC_FIELDS },
      });
    }
    assert.equal(`${method} ${path} ${headers['content-type']}`, 'POST /solr/logs/update application/json');
    // As in Solr, what comes before a bad document stays.
    for (const { add, delete: deletion } of membersOf(body.toString())) {
      if (add) this.#add(add);
      else this.#delete(deletion);
    }
    return new Reply(200, { responseHeader });
  }

  #add(command) {
    assertKeysAmong(command, ['doc', 'commitWithin', 'overwrite']);
    const { doc } = command;
    if (doc.id === undefined) throw failure(400, 'Document is missing mandatory uniqueKey field: id');
    for (const [name, value] of Object.entries(doc)) {
      const field =
        FIELDS.find((known) => known.name === name) ??
        DYNAMIC_FIELDS.find((known) => new RegExp(`^${known.name.replace('*', '.*')}$`).test(name));
      const refuse = (why) => failure(400, `ERROR: [doc=${doc.id}] ${why}`);
      const values = [value].flat();
      if (!field) throw refuse(`unknown field '${name}'`);
      if (values.length > 1 && !field.multiValued)
        throw refuse(`multiple values encountered for non multiValued field ${name}`);
      for (const each of values) {
        assert.notEqual(typeof each, 'object', 'that would be an atomic update or a child document');
        if (FORMS[field.type]?.test(each) === false) throw refuse(`Error adding field '${name}'='${each}'`);
      }
    }
    this.documents.set(doc.id, doc);
  }

  #delete({ id, query }) {
    if (id !== undefined) return this.documents.delete(id);
    const [field, value] = query.split(':');
    for (const [key, doc] of this.documents) if (doc[field] === value) this.documents.delete(key);
  }
}

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TakeQueue } from '#src/components/sinks/http/take-queue.js';

/** The takes are names, and the test ends each post. */
function queueOf(names, hasPeers = false) {
  const stop = new AbortController();
  const posts = [];
  const post = (name) => new Promise((resolve, reject) => posts.push({ name, resolve, reject }));
  const queue = new TakeQueue(post, { hasPeers, stopping: stop.signal });
  const ends = names.map((name) =>
    queue.deliver(name).then(
      () => 'delivered',
      ({ message }) => message,
    ),
  );
  return { queue, stop, posts, ends, posted: () => posts.map(({ name }) => name) };
}

test('a delivered take ends while the next hangs, and nothing is posted behind one that fails', async () => {
  const { queue, posts, ends, posted } = queueOf(['a', 'b', 'c']);
  assert.deepEqual([posted(), queue.depth], [['a'], 1]);
  posts[0].resolve();
  assert.equal(await ends[0], 'delivered');
  assert.ok(queue.depth > 1);
  posts[1].reject(new Error('down'));
  assert.deepEqual(await Promise.all(ends), ['delivered', 'down', 'down']);
  assert.deepEqual([posted(), queue.depth], [['a', 'b'], 1]);
});

test('a stop waits only for the take that is being posted', async () => {
  const { stop, posts, ends, posted } = queueOf(['a', 'b']);
  stop.abort();
  posts[0].resolve();
  assert.deepEqual(await Promise.all(ends), ['delivered', 'the sink has stopped']);
  assert.deepEqual(posted(), ['a']);
});

test('beside other sinks, no take waits', async () => {
  const { queue, posts, ends } = queueOf(['a'], true);
  posts[0].resolve();
  await ends[0];
  assert.equal(queue.depth, 1);
});

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { LineSplitter } from '#src/event/lines.js';
import { TextDecoding } from '#src/formats/text/text-decoding.js';

async function linesOf(text, charset, policy) {
  const bytes = Buffer.from(`_${text}`, 'utf16le');
  if (charset === 'UTF-16BE') bytes.swap16();
  // The text starts at an odd address.
  const { batch } = (await TextDecoding.load(charset, policy)).next(new LineSplitter(), bytes.subarray(1), 1, true, 0);
  return [...batch].map(({ body }) => body.toString());
}

for (const charset of ['UTF-16LE', 'UTF-16BE']) {
  test(`${charset} keeps every character, and half a surrogate pair follows the policy`, async () => {
    assert.deepEqual(await linesOf('é 日志 😀\n\ufffd\0\n', charset, 'FAIL'), ['é 日志 😀', '\ufffd\0']);
    for (const half of ['\ud83d', '\ude00']) {
      const text = `a\nb${half}c\n`;
      assert.deepEqual(await linesOf(text, charset, 'REPLACE'), ['a', 'b\ufffdc']);
      assert.deepEqual(await linesOf(text, charset, 'IGNORE'), ['a', 'bc']);
      assert.deepEqual(await linesOf(text, charset, 'FAIL'), ['a']);
    }
  });
}

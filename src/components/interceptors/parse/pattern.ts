import { isAscii } from 'node:buffer';
import { ByteWriter } from '../../../../native-free/bytes/index.ts';
import { StringMembers } from '../../../../native-free/text/json/string-members.ts';
import type { Capture, Expression } from '../../../engines/grok/compile.ts';
import type { LineParser, ObjectWriter } from '../../../formats/fields/object-writer.ts';
import { parseType } from './settings.ts';

/** Slices of one string cost far less than a string each. One of this size dies young. */
const WINDOW_BYTES = 32 << 10;

/** Failing a position, any place where the line has the text will do, as its bytes are the same there. */
function startOf({ position, place }: Capture, match: RegExpExecArray): number {
  if (!position) return match.input.indexOf(match[place]);
  const { characters, groups } = position;
  let start = match.index + characters;
  for (let at = 0; at < groups.length; at++) start += match[groups[at]].length;
  return start;
}

/** Of the groups that share a name, the first that takes part in the match counts. */
export function patternParser({ regex, asciiRegex, captures }: Expression, writer: ObjectWriter): LineParser {
  const outputs = [...new Set(captures.map(({ field }) => field))].map((name) => {
    const groups = captures.filter(({ field }) => field === name);
    const type = groups.find((group) => group.type)?.type;
    const field = writer.field(name, parseType(type ?? 'string'));
    return { field, isText: field.type === 'string' && !field.isTime, groups };
  });
  const members = new StringMembers(outputs.map(({ field }) => field.key));
  const bytes = new ByteWriter();
  /** A stretch of the batch; with its text if that is all ASCII. */
  let window: { batch: number; start: number; end: number; text: string | undefined } | undefined;

  function lineAt(data: Buffer, start: number, end: number): string {
    if (window?.batch !== writer.batchNumber || start < window.start || end > window.end) {
      const stretch = data.subarray(start, Math.max(end, start + WINDOW_BYTES));
      const text = isAscii(stretch) ? stretch.toString('latin1') : undefined;
      window = { batch: writer.batchNumber, start, end: start + stretch.length, text };
    }
    return window.text?.slice(start - window.start, end - window.start) ?? data.toString('utf8', start, end);
  }

  return (data, start, end) => {
    const line = lineAt(data, start, end);
    const isPlain = line.length === end - start;
    const match = (isPlain ? asciiRegex : regex).exec(line);
    if (!match) return false;
    members.count = 0;
    for (let output = 0; output < outputs.length; output++) {
      const { field, isText, groups } = outputs[output];
      let group = 0;
      while (group < groups.length && match[groups[group].place] === undefined) group++;
      if (group === groups.length) continue;
      const text = match[groups[group].place];
      if (!isPlain) {
        bytes.reset();
        bytes.text(text);
        writer.value(field, bytes.buffer, 0, bytes.length);
        continue;
      }
      const from = start + startOf(groups[group], match);
      if (isText) members.note(output, from, from + text.length);
      else {
        writer.members(members, data, start, end);
        writer.value(field, data, from, from + text.length);
      }
    }
    writer.members(members, data, start, end);
    return true;
  };
}

// The names that logrotate, logging libraries and container runtimes give to rotated files.
import { extname } from 'node:path';

const ARCHIVE_EXTENSION = /\.(gz|gzip|bz2|xz|zst|zstd|lz4|lzo|Z|zip|7z)$/;
const SEPARATORS = '._~-';
/** A count or a time, as in `.1`, `-20270104` and `.2027-01-04T10:00`. */
const NUMBER = /^[._-]\d[\d._:T-]*$/;
const BACKUP = /^(?:(.+?)(?:~|[._-](?:bak|backup|copy|new|old|orig|part|prev|save|te?mp)(?![a-z]).*)|\.(.+)\.\w{6})$/i;
const TEMPORARY = /^(sed\w{6}|XX\w{6}|\.goutputstream-\w{6}|te?mp[.\w]*|.*\.te?mp)$/;
const DATE = /\d{6}|\d{4}[._-]\d\d/;

export function withoutArchiveExtension(name: string): string {
  return name.replace(ARCHIVE_EXTENSION, '');
}

/**
 * Each name that a copy or a rotation could have turned into `name`, the longest first. For `app.log.1.gz` these are
 * `app.log.1`, `app.log` and `app`; for `app-3.log` they include `app.log`.
 */
export function formerNamesOf(name: string): string[] {
  const plain = withoutArchiveExtension(name);
  const extension = extname(plain);
  const names = [plain];
  for (let end = plain.length - 1; end > 0; end--) {
    if (!SEPARATORS.includes(plain[end])) continue;
    const stem = plain.slice(0, end);
    for (const former of [stem + extension, stem]) if (!names.includes(former)) names.push(former);
  }
  return names;
}

/**
 * Whether `name` says that it is a rotated `original`, as `app.log.1`, `app.log.gz` and `app-2027-01-04.log` do.
 * `app-2.log` does not: it could as well be the log of a second process.
 */
export function isRotatedName(name: string, original: string): boolean {
  const plain = withoutArchiveExtension(name);
  if (plain === original) return plain !== name;
  if (plain.startsWith(original) && NUMBER.test(plain.slice(original.length))) return true;
  const extension = extname(original);
  const stem = original.slice(0, original.length - extension.length);
  if (!plain.startsWith(stem) || !plain.endsWith(extension)) return false;
  const infix = plain.slice(stem.length, plain.length - extension.length);
  return NUMBER.test(infix) && (DATE.test(infix) || plain !== name);
}

/** The file of which `name` is a backup or a draft, as `app.log~`, `app.log.bak` and rsync's `.app.log.Qx81Zt` are. */
export function originalOfBackup(name: string): string | undefined {
  return BACKUP.exec(withoutArchiveExtension(name))?.slice(1).find(Boolean);
}

/** Whether `name` is one that `sed -i`, `perl -i`, an editor or `mktemp` gives to a file that is to replace another. */
export function isTemporaryName(name: string): boolean {
  return TEMPORARY.test(name);
}

/** Whether a file that is renamed from `draft` to `name` gets the name that it was made for, and so is not rotated. */
export function isDraftOf(draft: string, name: string): boolean {
  return originalOfBackup(draft) === name || (isTemporaryName(draft) && !isRotatedName(name, draft));
}

const withoutNumbers = (text: string): string => text.replace(/\d[\da-f]*/g, '0');

/** Given that a rotation of `original` was named `example`: whether `name` is alike but for the numbers. */
export function isNamedLike(name: string, example: string, original: string): boolean {
  const plain = withoutArchiveExtension(example);
  let common = 0;
  while (common < plain.length && plain[common] === original[common]) common++;
  if (!name.startsWith(plain.slice(0, common))) return false;
  const shape = withoutNumbers(plain.slice(common));
  return shape.includes('0') && withoutNumbers(withoutArchiveExtension(name).slice(common)) === shape;
}

const numbersIn = (name: string): number[] => (withoutArchiveExtension(name).match(/\d+/g) ?? []).map(Number);

/** The older first: `app.log.2` before `app.log.1`, but dates in their own order. */
export function compareRotatedNames(a: string, b: string): number {
  const [first, second] = [numbersIn(a), numbersIn(b)];
  const at = first.findIndex((number, index) => number !== second[index]);
  if (at < 0) return second.length - first.length;
  const difference = first[at] - (second[at] ?? 0);
  return DATE.test(a) && DATE.test(b) ? difference : -difference;
}

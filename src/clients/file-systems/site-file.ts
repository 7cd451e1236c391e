// The properties of one of Hadoop's XML files, in their order, with those of included files in their place.
import { posix, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { XMLParser } from 'fast-xml-parser';
import { byteOrderMarkOf } from '../../../native-free/text/byte-order-marks.ts';
import { type Classpath, fileResource, type Resource } from '../../config/classpath.ts';
import { messageOf, UserError } from '../../errors.ts';

const MAX_DEPTH = 20;
const DOWNLOAD_TIMEOUT_MS = 30_000;
const WEB_ADDRESS = /^https?:/i;
const ATTRIBUTES = ':@';
const TEXT = '#text';

export interface Property {
  readonly name: string;
  readonly value: string | undefined;
  readonly isFinal: boolean;
}

interface Element {
  readonly tag: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly children: readonly Element[];
  readonly text: string;
}

type ParsedNode = Record<string, unknown>;

const parser = new XMLParser({
  preserveOrder: true,
  parseTagValue: false,
  trimValues: false,
  removeNSPrefix: true,
  ignoreAttributes: false,
  ignorePiTags: true,
  attributeNamePrefix: '',
  htmlEntities: true,
});

function elementsOf(nodes: readonly ParsedNode[]): Element[] {
  return nodes.flatMap(({ [ATTRIBUTES]: attributes = {}, [TEXT]: _, ...rest }) =>
    Object.entries(rest as Record<string, ParsedNode[]>).map(([tag, content]) => ({
      tag,
      attributes: attributes as Element['attributes'],
      children: elementsOf(content),
      text: content.map((node) => node[TEXT] ?? '').join(''),
    })),
  );
}

/** By its byte order mark, or else its declaration. */
function encodingOf(bytes: Buffer): string {
  const declared = /^<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)/.exec(bytes.toString('latin1', 0, 100))?.[1];
  return byteOrderMarkOf(bytes)?.charset ?? declared ?? 'utf-8';
}

function propertyOf({ attributes, children }: Element): Property[] {
  const field = (tag: string): string | undefined => {
    const element = children.findLast((child) => child.tag === tag);
    if (element?.children.length) throw new Error(`a <${tag}> holds <${element.children[0].tag}>, not only text`);
    return element?.text || attributes[tag];
  };
  const name = field('name')?.trim();
  return name ? [{ name, value: field('value'), isFinal: field('final') === 'true' }] : [];
}

async function download(url: string): Promise<Resource | undefined> {
  const response = await fetch(url, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
  const bytes = Buffer.from(await response.arrayBuffer());
  return response.ok ? { location: url, bytes } : undefined;
}

/** Hadoop 3 looks on the class path and then in the working directory, Hadoop 2.7 beside the file that includes. */
async function findIncluded(href: string, { location }: Resource, classpath: Classpath): Promise<Resource | undefined> {
  if (WEB_ADDRESS.test(href)) return download(href).catch(() => undefined);
  if (/^file:/i.test(href)) return fileResource(fileURLToPath(href));
  if (posix.isAbsolute(href)) return fileResource(href);
  return (
    classpath.find(posix.normalize(href)) ?? fileResource(resolve(location, '..', href)) ?? fileResource(resolve(href))
  );
}

export async function readSiteFile(file: Resource, classpath: Classpath, depth = 0): Promise<Property[]> {
  const include = async ({ attributes: { href }, children }: Element): Promise<Property[]> => {
    // A check contacts nothing.
    if (href === undefined || (classpath.launch.checkOnly && WEB_ADDRESS.test(href))) return [];
    const included = await findIncluded(href, file, classpath);
    if (included) return readSiteFile(included, classpath, depth + 1);
    if (!children.some(({ tag }) => tag === 'fallback')) throw new Error(`it includes ${href}, which cannot be found`);
    return propertiesIn(children);
  };
  const propertiesIn = async (elements: readonly Element[]): Promise<Property[]> => {
    const properties: Property[] = [];
    for (const element of elements) {
      if (element.tag === 'property') properties.push(...propertyOf(element));
      else properties.push(...(await (element.tag === 'include' ? include(element) : propertiesIn(element.children))));
    }
    return properties;
  };
  try {
    if (depth > MAX_DEPTH) throw new Error('it includes itself');
    const text = new TextDecoder(encodingOf(file.bytes)).decode(file.bytes);
    return await propertiesIn(elementsOf(parser.parse(text.trim(), true)));
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`${file.location} cannot be read: ${messageOf(error)}`);
  }
}

// Finds a Java class that a config names, and what it takes to run one. Nothing here starts Java.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Classpath, which } from './classpath.ts';
import type { Description } from './definition.ts';
import { Scope, type Setting, type Settings } from './scope.ts';
import type { Kind } from './spec.ts';
import type { Launch } from './topology.ts';

export const HOST_CLASSES: string = fileURLToPath(new URL('../../../java/classes', import.meta.url));
/** Carries a hosted selector's choice from the interceptors to the routing. */
export const ROUTE_HEADER = 'millrace.route';

/** All that Java needs to make an instance. */
export interface JavaClass {
  readonly kind: Kind;
  readonly className: string;
  readonly name: string;
  readonly properties: ReadonlyMap<string, string>;
  /** Those of the source or sink that it is, or belongs to. */
  readonly channels: readonly string[];
}

export function javaClassSetting(kind: Kind, className: string): Setting<JavaClass> {
  return {
    docs: [],
    read(scope) {
      const owner = scope.enclosingComponent();
      const channels = owner.names(owner.prefix.split('.')[1] === 'sinks' ? 'channel' : 'channels');
      const declared = new Scope(scope.reading, `${scope.reading.launch.agentName}.`).names('channels');
      return {
        kind,
        className,
        name: scope.name,
        properties: new Map(scope.keys().flatMap((key) => (scope.get(key) ? [[key, scope.get(key) as string]] : []))),
        channels: channels.filter((channel) => declared.includes(channel)),
      };
    },
  };
}

/** The start of each hosted kind's definition. Its type and its `java` are filled in when a config names a class. */
export function hostedDescription<S extends Settings>(settings: S): Description<S & { java: Setting<JavaClass> }> {
  return { type: 'java', summary: 'A Java class.', settings: settings as S & { java: Setting<JavaClass> } };
}

/** As in Flume's launcher, JAVA_HOME counts if it is set. */
export function javaOf(launch: Launch): string | undefined {
  const { JAVA_HOME } = launch.env;
  return which('java', JAVA_HOME, JAVA_HOME ? { ...launch, env: {} } : launch);
}

/** The jar or directory that holds the class. */
export async function placeOfClass(className: string, launch: Launch): Promise<string | undefined> {
  const file = `${className.replaceAll('.', '/')}.class`;
  return (await Classpath.of(launch)).find(file)?.location.slice(0, -file.length).replace(/!?\/$/, '');
}

/** Sentences on what keeps any class from running. */
export async function missingForHosting(launch: Launch): Promise<string[]> {
  const { JAVA_HOME } = launch.env;
  const apis = ['org.apache.flume.Event', 'org.apache.flume.Context', 'org.apache.flume.Channel'];
  const places = await Promise.all(apis.map((name) => placeOfClass(name, launch)));
  return [
    !javaOf(launch) &&
      (JAVA_HOME
        ? `Java is missing: JAVA_HOME (${JAVA_HOME}) has no bin/java.`
        : 'Java is missing: install Java 8 or later, or set JAVA_HOME.'),
    places.includes(undefined) &&
      "Flume's jars are missing: set FLUME_HOME to the directory of Apache Flume 1.7 to 1.11.",
    !existsSync(join(HOST_CLASSES, 'millrace/Host.class')) &&
      "Millrace's Java host is missing, as it was built without javac: install a JDK and run `npm run build`, or install the packed release.",
  ].filter((sentence) => sentence !== false);
}

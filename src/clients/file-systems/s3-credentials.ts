// Finds credentials as Hadoop's and AWS's tools do. AWS's own package is loaded only if no key is at hand.
import type { Launch } from '../../config/topology.ts';
import { messageOf, UserError } from '../../errors.ts';
import type { HttpClient } from '../../net/http-client.ts';
import type { CredentialSource, Credentials } from '../s3/credentials.ts';

/** A setting below `fs.s3a.`. */
export type Lookup = (key: string) => string | undefined;

export interface ProviderContext {
  readonly get: Lookup;
  readonly launch: Launch;
  readonly region: string;
  warn(message: string): void;
}

type Provider = (context: ProviderContext) => CredentialSource;

interface SdkRequest {
  readonly method: string;
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly query?: Record<string, string>;
  readonly headers: Record<string, string>;
  readonly body?: string | Uint8Array;
}

function sdk() {
  // Its warning on Node 20 is about later versions than the one in package.json.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return import('@aws-sdk/credential-providers');
}

/** Calls to STS and SSO get the bucket's proxy and timeouts. */
function clientConfigOf(http: HttpClient, region: string) {
  const handle = async ({ protocol, hostname, port, path, query, method, headers, body }: SdkRequest) => {
    const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
    url.search = String(new URLSearchParams(query));
    const { status, ...response } = await http.send({ url, method, headers, body });
    return { response: { statusCode: status, ...response } };
  };
  return { region, requestHandler: { handle } };
}

function given(
  places: string,
  accessKeyId?: string,
  secretAccessKey?: string,
  sessionToken?: string,
): CredentialSource {
  return async () => {
    if (!accessKeyId || !secretAccessKey) throw new Error(`${places} are not set`);
    return { accessKeyId, secretAccessKey, sessionToken };
  };
}

const hadoopKeys: Provider = ({ get }) =>
  given('fs.s3a.access.key and fs.s3a.secret.key', get('access.key'), get('secret.key'), get('session.token'));

const environment: Provider = ({ launch: { env } }) =>
  given(
    'AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY',
    env.AWS_ACCESS_KEY_ID,
    env.AWS_SECRET_ACCESS_KEY,
    env.AWS_SESSION_TOKEN,
  );

const properties: Provider = ({ launch: { properties: flags } }) =>
  given(
    '-Daws.accessKeyId and -Daws.secretKey',
    flags['aws.accessKeyId'],
    flags['aws.secretKey'],
    flags['aws.sessionToken'],
  );

function ofSdk(name: 'fromNodeProviderChain' | 'fromIni' | 'fromTokenFile'): Provider {
  return ({ region }) =>
    async (http) => {
      const options = { clientConfig: clientConfigOf(http, region), ignoreCache: true };
      return (await sdk())[name](options)();
    };
}

const container: Provider = () => async () => (await sdk()).fromHttp({})();

const instance: Provider =
  ({ launch: { env } }) =>
  async () => {
    // Only the default chain of AWS's package heeds this by itself.
    if ((env.AWS_EC2_METADATA_DISABLED || 'false') !== 'false') throw new Error('AWS_EC2_METADATA_DISABLED is set');
    return (await sdk()).fromInstanceMetadata({ timeout: 1000 })();
  };

const containerOrInstance: Provider = (context) => {
  const { env } = context.launch;
  const isContainer = env.AWS_CONTAINER_CREDENTIALS_FULL_URI || env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI;
  return (isContainer ? container : instance)(context);
};

const SECONDS: Readonly<Record<string, number>> = { '': 1, s: 1, m: 60, h: 3600 };

const assumedRole: Provider = (context) => {
  const get: Lookup = (key) => context.get(`assumed.role.${key}`);
  const RoleArn = get('arn');
  if (!RoleArn) throw new UserError('The AssumedRoleCredentialProvider needs fs.s3a.assumed.role.arn.');
  const duration = /^(\d+)\s*([smh]?)$/.exec(get('session.duration')?.toLowerCase() ?? '30m');
  if (!duration) throw new UserError('fs.s3a.assumed.role.session.duration must be a time such as 900s, 30m or 1h.');
  if (get('credentials.provider')?.includes('AssumedRole'))
    throw new UserError('fs.s3a.assumed.role.credentials.provider cannot be the AssumedRoleCredentialProvider.');
  const own = credentialSourceOf(context, 'assumed.role.credentials.provider');
  const params = {
    RoleArn,
    RoleSessionName: get('session.name') ?? 'millrace',
    DurationSeconds: Number(duration[1]) * SECONDS[duration[2]],
    ExternalId: get('external.id'),
    Policy: get('policy'),
  };
  const endpoint = get('sts.endpoint')?.replace(/^(?!https?:)/, 'https://');
  return async (http) => {
    const masterCredentials = (await own(http)) as Credentials;
    const clientConfig = { ...clientConfigOf(http, get('sts.endpoint.region') ?? context.region), endpoint };
    return (await sdk()).fromTemporaryCredentials({ masterCredentials, params, clientConfig })();
  };
};

const defaultChain = ofSdk('fromNodeProviderChain');

/** By the names of Hadoop's classes and those of both of AWS's Java SDKs, without their packages. */
const PROVIDERS: ReadonlyMap<string, Provider> = new Map([
  ['SimpleAWSCredentialsProvider', hadoopKeys],
  ['BasicAWSCredentialsProvider', hadoopKeys],
  ['TemporaryAWSCredentialsProvider', hadoopKeys],
  ['AnonymousAWSCredentialsProvider', () => async () => null],
  ['AssumedRoleCredentialProvider', assumedRole],
  ['EnvironmentVariableCredentialsProvider', environment],
  ['SystemPropertiesCredentialsProvider', properties],
  ['ProfileCredentialsProvider', ofSdk('fromIni')],
  ['ProfileAWSCredentialsProvider', ofSdk('fromIni')],
  ['WebIdentityTokenCredentialsProvider', ofSdk('fromTokenFile')],
  ['WebIdentityTokenFileCredentialsProvider', ofSdk('fromTokenFile')],
  ['ContainerCredentialsProvider', container],
  ['InstanceProfileCredentialsProvider', instance],
  ['SharedInstanceProfileCredentialsProvider', instance],
  ['IAMInstanceCredentialsProvider', containerOrInstance],
  ['EC2ContainerCredentialsProviderWrapper', containerOrInstance],
  ['DefaultAWSCredentialsProviderChain', defaultChain],
  ['DefaultCredentialsProvider', defaultChain],
]);

function providersOf({ get, warn }: ProviderContext, key: string): Provider[] {
  const names = get(key)?.match(/[^,\s]+/g);
  if (!names) return [hadoopKeys, environment, defaultChain];
  const providerOf = (name: string): Provider[] => [PROVIDERS.get(name.replace(/.*\./, '')) ?? []].flat();
  const providers = names.flatMap(providerOf);
  const unknown = names.filter((name) => providerOf(name).length === 0);
  const complaint = `fs.s3a.${key} names ${unknown.join(' and ')}, which Millrace does not have.`;
  if (providers.length === 0) throw new UserError(`${complaint} Without that setting it looks where AWS's tools do.`);
  if (unknown.length > 0) warn(`${complaint} The others are used.`);
  return providers;
}

/** The first of the providers that the setting `key` lists, or of the usual ones, that has any. */
export function credentialSourceOf(context: ProviderContext, key = 'aws.credentials.provider'): CredentialSource {
  const sources = providersOf(context, key).map((provider) => provider(context));
  return async (http) => {
    const causes = new Set<string>();
    for (const source of sources) {
      try {
        return await source(http);
      } catch (error) {
        causes.add(messageOf(error));
      }
    }
    throw new Error(`there are no credentials (${[...causes].join('; ')})`);
  };
}

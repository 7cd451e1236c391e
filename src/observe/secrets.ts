const MASK = '****';
/** Masking a shorter value everywhere would garble the log, so it is masked only where a value is quoted. */
const MIN_SECRET_LENGTH = 4;
/** A password may hold an @ of its own; the host starts after the last. */
const URL_CREDENTIALS = /(:\/\/)[^\s/:@]*:[^\s@]{1,256}@(?:[^\s@/]{0,256}@)*/g;

/** A secret may be shown line by line, or inside an address or JSON. */
function spellingsOf(secret: string): string[] {
  const inUrl = new URLSearchParams({ '': secret }).toString().slice(1);
  const lines = secret.split(/[\r\n]+/).filter(({ length }) => length >= MIN_SECRET_LENGTH);
  return [secret, ...lines, inUrl, inUrl.replaceAll('+', '%20'), JSON.stringify(secret).slice(1, -1)];
}

function maskShort(text: string, secret: string): string {
  const isQuoted = (at: number): boolean =>
    /[="']/.test(text.charAt(at - 1)) && !/[\w./-]/.test(text.charAt(at + secret.length));
  return text.replaceAll(secret, (_, at: number) => (isQuoted(at) ? MASK : secret));
}

/** Takes secrets out of text that people will see: the values it was told of, and credentials inside addresses. */
export class SecretMask {
  #secrets: string[] = [];

  constructor(secrets: Iterable<string> = []) {
    this.add(secrets);
  }

  add(secrets: Iterable<string>): void {
    const all = new Set([...this.#secrets, ...[...secrets].flatMap(spellingsOf)]);
    this.#secrets = [...all].filter(Boolean).sort((a, b) => b.length - a.length);
  }

  apply(text: string): string {
    const masked = this.#secrets.reduce(
      (result, secret) =>
        secret.length < MIN_SECRET_LENGTH ? maskShort(result, secret) : result.replaceAll(secret, MASK),
      text,
    );
    return masked.replace(URL_CREDENTIALS, `$1${MASK}@`);
  }
}

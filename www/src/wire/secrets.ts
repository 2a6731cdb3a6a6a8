// Takes the secrets out of what the page shows or copies.

export const HIDDEN = '•••';

/** Any header may carry a key, so only those known to be harmless are shown. */
const OPEN_HEADERS =
  /^(accept|content-(type|length)|cache-control|retry-after|date|vary|last-event-id|anthropic-version|mcp-(protocol-version|method|name|param-.*))$/i;
const OPEN_PARAMETERS = /^(grant_type|token_type_hint|scope|alt|transport)$/;
const SECRET_FIELDS =
  /("(?:\w*[_-]?(?:secret|password|api[_-]?key)|(?:access|refresh|id|auth|registration_access)?[_-]?token|client_assertion|authorization)"\s*:\s*")(?:[^"\\]|\\.)*/gi;
/** Some hosts put the key in the path: a long run of letters and digits. */
const isKeyLike = (segment: string) => segment.split(/[._-]/).some((run) => run.length >= 12 && /\d/.test(run));
/** Hiding a shorter value wherever it occurs would garble the rest. */
const MIN_ECHO_LENGTH = 8;

/** Hides secrets by where they stand, and remembers them, in case a reply repeats one. */
export class Redactor {
  readonly #seen = new Set<string>();

  #hide(secret: string): string {
    for (const part of [secret, secret.replace(/^(Bearer|Basic) /i, '')])
      if (part.length >= MIN_ECHO_LENGTH) this.#seen.add(part);
    return HIDDEN;
  }

  /** A query, or the body of a form. */
  parameters(parameters: URLSearchParams): string {
    const shown = ([name, value]: [string, string]) =>
      value ? `${name}=${OPEN_PARAMETERS.test(name) ? value : this.#hide(value)}` : this.#hide(name);
    return [...parameters].map(shown).join('&');
  }

  url(address: string): string {
    if (!URL.canParse(address)) return HIDDEN;
    const { origin, pathname, searchParams } = new URL(address);
    const path = pathname.split('/').map((segment) => (isKeyLike(segment) ? this.#hide(segment) : segment));
    const query = this.parameters(searchParams);
    return origin + path.join('/') + (query && `?${query}`);
  }

  headers(headers: Headers): string[] {
    return [...headers].map(([name, value]) => {
      if (name === 'www-authenticate') return `${name}: ${this.text(value)}`;
      return `${name}: ${OPEN_HEADERS.test(name) ? value : this.#hide(value)}`;
    });
  }

  /** It works on text, not on parsed JSON, so that a body that is cut short or malformed is covered too. */
  text(text: string): string {
    const cleaned = text.replace(SECRET_FIELDS, `$1${HIDDEN}`).replace(/([?&]session_?id=)[^&\s"]+/gi, `$1${HIDDEN}`);
    return [...this.#seen].reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), cleaned);
  }
}

export const shownUrl = (address: string): string => new Redactor().url(address);

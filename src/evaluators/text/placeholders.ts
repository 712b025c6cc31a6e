/** What a draft is left with. Each is bounded, so that a search takes linear time. */
export const PLACEHOLDERS: RegExp[] = [
  /\b(?:TODO|TBD|FIXME|XXX|PLACEHOLDER)\b/,
  /\blorem\s{1,9}ipsum\b/i,
  /\{\{[^{}\n]{1,80}\}\}/,
  /\[(?:insert|your|add|enter|fill in|placeholder)\b[^[\]\n]{0,80}\](?![([:])/i,
  /\[(?:\p{L}{1,20}(?:'s)?[ _]){0,2}(?:name|date|company|address|email|phone|title|amount|here)\](?![([:])/iu,
  /<(?:insert|your|placeholder)(?![a-z])[^<>\n]{0,80}>/i,
];

/** The source of a RegExp that matches exactly this text. Node 20 lacks `RegExp.escape`. */
export const escapeRegex = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

// The characters and words of JSON.
export const QUOTE = 0x22;
export const PLUS = 0x2b;
export const COMMA = 0x2c;
export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;
export const COLON = 0x3a;
export const OPEN_LIST = 0x5b;
export const BACKSLASH = 0x5c;
export const CLOSE_LIST = 0x5d;
export const LETTER_E = 0x65;
export const LETTER_F = 0x66;
export const LETTER_U = 0x75;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
/** Setting this bit makes [ into { and E into e. */
export const LOWER_CASE = 0x20;
export const TRUE: u32 = 0x65757274;
export const NULL: u32 = 0x6c6c756e;
export const ALSE: u32 = 0x65736c61;

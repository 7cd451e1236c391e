// What kernels leave to JavaScript. ../signatures.ts explains each.
export declare function minuteMs(isUtc: bool, year: i32, month: i32, day: i32, hour: i32, minute: i32): f64;
export declare function doubtfulLengths(firstByte: i32, lastByte: i32): i32;
export declare function readUnusualHeader(start: usize, end: usize): bool;
export declare function codeOfHost(start: usize, end: usize, isPlain: bool): i32;
export declare function flagMessage(row: usize, isValid: bool, piece: i32): void;
export declare function unusualDouble(start: usize, end: usize): f64;
export declare function takeRows(count: usize, largestPriority: i32, largestVersion: i32): void;
export declare function childForEscapedName(place: usize, start: usize, end: usize): usize;
export declare function outOfRoom(): void;
export declare function answer(question: i32, detail: i32, start: usize, end: usize): usize;
export declare function refuseProtobuf(reason: i32, at: usize): void;
export declare function spillAttribute(row: usize, key: usize, keyEnd: usize, text: usize, textEnd: usize): void;
export declare function readUnusualPiece(line: usize, start: usize, end: usize, out: usize): usize;

// Figures as Markdown, in thousands of events a second.
import type { Figure } from './medians.ts';

export const lineOf = (cells: readonly string[]): string => `| ${cells.join(' | ')} |`;

export const headOf = (titles: readonly string[]): string =>
  `${lineOf(['Flow', ...titles])}\n${lineOf(['---', ...titles.map(() => '---:')])}`;

export const textOf = (figure: Figure): string =>
  'failure' in figure ? '**failed**' : (figure.rate / 1000).toLocaleString('en-US', { maximumSignificantDigits: 3 });

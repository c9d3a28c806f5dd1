// What the core has found in a call's images, in the words of this package.
import type { NativeFinding } from './core.js';
import type { Finding } from './types.js';

// The orders are those of usp::FindingKind and usp::Input. The gaps are for what only whole shots have.
const KINDS = ['mended-values', 'blank', 'unsigned-normals', 'long-normals', undefined, 'dropped-alpha'];
const INPUTS = ['color', 'albedo', 'normal', undefined, 'pass', 'alpha'];

const REMEDIES: Partial<Record<string, string>> = {
  'unsigned-normals normal': "; say which they are with normalEncoding: 'encoded' or 'signed'",
  'long-normals normal': "; normalEncoding: 'signed' takes them as they are",
};

const topicOf = ({ kind, input }: Finding) => `${kind} ${input}`;

export function findingFrom({ pass, ...found }: NativeFinding): Finding {
  const finding = { ...found, kind: KINDS[found.kind], input: INPUTS[found.input] } as Finding;
  return { ...finding, ...(pass !== undefined && { pass }), text: finding.text + (REMEDIES[topicOf(finding)] ?? '') };
}

/** A viewport would otherwise say the same sixty times a second. */
export function warnOnceOfEach(): (finding: Finding) => void {
  const told = new Set<string>();
  return (finding) => {
    if (!told.has(topicOf(finding))) console.warn(`unspeckle: ${finding.text}`);
    told.add(topicOf(finding));
  };
}

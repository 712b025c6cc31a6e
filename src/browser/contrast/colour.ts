/** Eight bits a channel, as 0xRRGGBB. */
export type Colour = number;

const channelsOf = (colour: Colour) => [colour >> 16, (colour >> 8) & 255, colour & 255];

const LINEAR = Array.from({ length: 256 }, (_, channel) => {
  const value = channel / 255;
  return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
});
const linear = (channel: number) => LINEAR[channel] as number;

/** WCAG's relative luminance. */
export function luminance(colour: Colour): number {
  return 0.2126 * linear(colour >> 16) + 0.7152 * linear((colour >> 8) & 255) + 0.0722 * linear(colour & 255);
}

export function contrastRatio(a: Colour, b: Colour): number {
  const [first, second] = [luminance(a) + 0.05, luminance(b) + 0.05];
  return Math.max(first / second, second / first);
}

export function hex(colour: Colour): string {
  return `#${colour.toString(16).padStart(6, "0")}`;
}

/** `over`, laid on `under` with an alpha from 0 to 1. */
export function blend(over: Colour, under: Colour, alpha: number): Colour {
  const below = channelsOf(under);
  return channelsOf(over).reduce(
    (mixed, channel, index) => (mixed << 8) | Math.round(channel * alpha + (below[index] as number) * (1 - alpha)),
    0,
  );
}

/** The text colour, darkened or lightened as little as reaches `ratio`. Black or white always reaches 4.5. */
export function nearestPassing(text: Colour, background: Colour, ratio: number): Colour {
  for (let step = 1; step < 255; step++) {
    for (const end of [0x000000, 0xffffff]) {
      const candidate = blend(end, text, step / 255);
      if (contrastRatio(candidate, background) >= ratio) return candidate;
    }
  }
  return contrastRatio(0x000000, background) >= ratio ? 0x000000 : 0xffffff;
}

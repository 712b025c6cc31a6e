/** The 97.5th percentile of the normal distribution, for a two-sided 95% interval. */
const Z = 1.959963984540054;

/** The 95% Wilson interval of a share that was seen among `size` independent observations. */
export function wilson(share: number, size: number): [low: number, high: number] {
  const centre = share + Z ** 2 / (2 * size);
  const reach = Z * Math.sqrt((share * (1 - share)) / size + Z ** 2 / (4 * size ** 2));
  const scale = 1 + Z ** 2 / size;
  return [share === 0 ? 0 : (centre - reach) / scale, share === 1 ? 1 : (centre + reach) / scale];
}

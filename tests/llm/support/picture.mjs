/** Slopes, stripes and a corner that fades out, as `picture` in scripts/fixtures/sight.py makes them. */
export function picture(width, height) {
  const data = new Uint8ClampedArray(4 * width * height);
  for (let at = 0; at < width * height; at++) {
    const [x, y] = [at % width, Math.floor(at / width)];
    const alpha = 3 * x < width && 2 * y < height ? (x * 9) % 256 : 255;
    data.set(
      [Math.floor((255 * x) / width), Math.floor((255 * y) / height), ((x + 2 * y) >> 3) % 2 ? 230 : 20, alpha],
      4 * at,
    );
  }
  return { data, width, height };
}

/** A question about pictures of these sizes. */
export function question(sizes, text = 'What is this?') {
  return [
    {
      role: 'user',
      content: [...sizes.map((size) => ({ type: 'image', image: picture(...size) })), { type: 'text', text }],
    },
  ];
}

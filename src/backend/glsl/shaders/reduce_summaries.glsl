// A stage of the reduction: each fragment combines up to `fan_in` summaries. They are counted row by row.

layout(std140) uniform Params {
  int count;
  int fan_in;
  int width;  // of both textures
};
uniform usampler2DArray summaries;

layout(location = 0) out uvec4 result[2];

void main() {
  int first = (fragment().y * width + fragment().x) * fan_in;
  Summary whole = NOTHING;
  for (int i = first; i < min(first + fan_in, count); i++) {
    whole = combine(whole, read_summary(summaries, ivec2(i % width, i / width)));
  }
  result[0] = first_words(whole);
  result[1] = second_words(whole);
}

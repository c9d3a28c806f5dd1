// A program as WebNN's operators, for windows of one size.
import type { DataType, Descriptor, InputLayout, MLGraphBuilder, MLOperand } from './api.js';
import type { Constant, Program } from './module.js';
import type { Size } from '../run.js';

export interface Ends {
  input: Descriptor;
  result: MLOperand;
}

// The shaders' rows are [block][pixel][channel], with a margin of one pixel on either side. At the ends of the graph a
// tensor has a row for each block, because Chromium on macOS shares it as a texture, with a limit on either side.
export function describeGraph(
  builder: MLGraphBuilder,
  { inputChannels, channelBlock, steps }: Program,
  { width, height }: Size,
  dataType: DataType,
  layout: InputLayout,
): Ends {
  const planar = layout === 'nchw';
  const shapeOf = (channels: number) => (planar ? [1, channels, height, width] : [1, height, width, channels]);
  const constant = ({ shape, bytes }: Constant) => builder.constant({ dataType, shape }, bytes);
  const blocks = Math.ceil(inputChannels / channelBlock);
  const rowLength = (width + 2) * channelBlock;

  const input = { dataType, shape: [height * blocks, rowLength] };
  let value = builder.reshape(builder.input('input', input), [height, blocks, width + 2, channelBlock]);
  value = builder.slice(value, [0, 0, 1, 0], [height, blocks, width, channelBlock]);
  value = builder.transpose(value, { permutation: planar ? [1, 3, 0, 2] : [0, 2, 1, 3] });
  value = builder.reshape(value, shapeOf(blocks * channelBlock));
  value = builder.slice(value, [0, 0, 0, 0], shapeOf(inputChannels));

  const tensors = [value];
  for (const { name, sources, weight, bias, relu, pooled } of steps) {
    const parts = sources.map(({ tensor, upsampled }) => {
      const source = tensors[tensor] as MLOperand;
      if (!upsampled) return source;
      return builder.resample2d(source, { mode: 'nearest-neighbor', scales: [2, 2], axes: planar ? [2, 3] : [1, 2] });
    });
    value = parts.length > 1 ? builder.concat(parts, planar ? 1 : 3) : (parts[0] as MLOperand);
    value = builder.conv2d(value, constant(weight), {
      label: name,
      padding: [1, 1, 1, 1],
      inputLayout: layout,
      filterLayout: 'oihw',
      bias: constant(bias),
    });
    if (relu) value = builder.relu(value);
    if (pooled) value = builder.maxPool2d(value, { windowDimensions: [2, 2], strides: [2, 2], layout });
    tensors.push(value);
  }

  if (planar) value = builder.transpose(value, { permutation: [0, 2, 3, 1] });
  value = builder.pad(value, [0, 0, 1, 0], [0, 0, 1, channelBlock - 3]);
  return { input, result: builder.reshape(value, [height, rowLength]) };
}

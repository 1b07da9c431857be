// ResNet-18 on the tensor API, from timm's checkpoint as it is published.
import { type DownloadOptions, openWeights, type Runtime, type Tensor } from 'weftml';

const CHECKPOINT = { repo: 'timm/resnet18.a1_in1k', file: 'model.safetensors' };
/** Of ImageNet's red, green and blue. */
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];
const BATCH_NORM_EPS = 1e-5;

/** Gives a function from `rt.fromImage`'s pixels to the logits of ImageNet's 1,000 classes. */
export async function loadResNet(rt: Runtime, options?: DownloadOptions): Promise<(pixels: Tensor) => Tensor> {
  const { tensors } = await openWeights(rt, CHECKPOINT, options);

  function weight(name: string): Tensor {
    const found = tensors.get(name);
    if (!found) throw new Error(`The checkpoint has no tensor named ${name}.`);
    return found;
  }

  function batchNorm(x: Tensor, name: string): Tensor {
    const perChannel = (part: string) => weight(`${name}.${part}`).reshape([-1, 1, 1]);
    const deviation = perChannel('running_var').add(BATCH_NORM_EPS).sqrt();
    return x.sub(perChannel('running_mean')).div(deviation).mul(perChannel('weight')).add(perChannel('bias'));
  }

  function convolution(x: Tensor, name: string, stride: number): Tensor {
    const filters = weight(`${name}.weight`);
    return x.conv2d(filters, undefined, { stride, padding: Math.floor(filters.shape[3] / 2) });
  }

  function block(x: Tensor, name: string, stride: number): Tensor {
    const hidden = batchNorm(convolution(x, `${name}.conv1`, stride), `${name}.bn1`).relu();
    const residual = batchNorm(convolution(hidden, `${name}.conv2`, 1), `${name}.bn2`);
    const shortcut =
      stride === 1 ? x : batchNorm(convolution(x, `${name}.downsample.0`, stride), `${name}.downsample.1`);
    return residual.add(shortcut).relu();
  }

  const [mean, deviation] = [rt.tensor(MEAN), rt.tensor(DEVIATION)];

  return rt.compile((pixels: Tensor) => {
    const [height, width] = pixels.shape;
    const colours = pixels.slice(2, 0, 3).sub(mean).div(deviation);
    let x = colours.reshape([1, height, width, 3]).permute([0, 3, 1, 2]);
    x = batchNorm(convolution(x, 'conv1', 2), 'bn1').relu();
    x = x.maxPool2d({ kernelSize: 3, stride: 2, padding: 1 });
    for (const stage of [1, 2, 3, 4]) {
      x = block(x, `layer${stage}.0`, stage === 1 ? 1 : 2);
      x = block(x, `layer${stage}.1`, 1);
    }
    const features = x.reshape([x.shape[1], -1]).mean(1);
    return features.linear(weight('fc.weight'), weight('fc.bias'));
  });
}

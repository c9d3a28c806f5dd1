// The path tracer gives no albedo and no normals, so the rasteriser draws them.
import * as THREE from 'three';

export class Guides {
  // Multisampled, since guides should have the same soft edges as the colour.
  albedo = new THREE.WebGLRenderTarget(1, 1, { samples: 4, type: THREE.HalfFloatType });
  // Bytes, because MeshNormalMaterial writes (n + 1) / 2, and that is how the denoiser reads bytes.
  normal = new THREE.WebGLRenderTarget(1, 1, { samples: 4 });

  #albedoScene;
  #normalScene;

  constructor(scene, width, height) {
    for (const target of [this.albedo, this.normal]) target.setSize(width, height);
    this.#albedoScene = scene.clone();
    this.#albedoScene.traverse((object) => {
      if (!object.isMesh) return;
      const { color, map } = object.material;
      object.material = new THREE.MeshBasicMaterial({ color, map });
    });
    this.#normalScene = scene.clone();
    this.#normalScene.overrideMaterial = new THREE.MeshNormalMaterial();
    this.#normalScene.background = new THREE.Color(0.5, 0.5, 0.5); // no normal
  }

  draw(renderer, camera) {
    renderer.setRenderTarget(this.albedo);
    renderer.render(this.#albedoScene, camera);
    renderer.setRenderTarget(this.normal);
    renderer.render(this.#normalScene, camera);
    renderer.setRenderTarget(null);
  }
}

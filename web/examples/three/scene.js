import * as THREE from 'three';
import { GradientEquirectTexture, ShapedAreaLight } from 'three-gpu-pathtracer';

/** Three balls in a corner, under the sky and one soft light. */
export function makeScene(aspect) {
  const scene = new THREE.Scene();
  scene.background = new THREE.Color(0x202830);
  scene.environment = new GradientEquirectTexture(16);
  scene.environment.update();
  const add = (geometry, position, look) => {
    const mesh = new THREE.Mesh(geometry, new THREE.MeshStandardMaterial({ roughness: 1, ...look }));
    mesh.position.set(...position);
    scene.add(mesh);
  };
  add(new THREE.BoxGeometry(12, 0.2, 12), [0, -0.1, 0], { color: 0xcccccc });
  add(new THREE.BoxGeometry(12, 6, 0.2), [0, 3, -2], { color: 0xd8c8a8 });
  add(new THREE.BoxGeometry(0.2, 6, 12), [-3, 3, 0], { color: 0x4878c0 });
  add(new THREE.SphereGeometry(0.7), [-1.5, 0.7, 0], { color: 0xd04030 });
  add(new THREE.SphereGeometry(0.7), [0, 0.7, -0.5], { color: 0xe0b060, metalness: 1, roughness: 0.3 });
  add(new THREE.SphereGeometry(0.7), [1.5, 0.7, 0], { color: 0x50a060, roughness: 0.4 });

  const light = new ShapedAreaLight(0xffffff, 2, 5, 5);
  light.position.set(2, 5, 3);
  light.lookAt(0, 0, 0);
  scene.add(light);

  const camera = new THREE.PerspectiveCamera(40, aspect, 0.1, 50);
  camera.position.set(1.5, 2.5, 5.5);
  return { scene, camera };
}

// The things that stand in a scene. Each fills a frame's unit box, roughly.
#pragma once

#include "dice.h"
#include "geometry.h"

namespace usp::training {

// A scene's materials, by use.
inline constexpr int kFloorMaterial = 0, kFirstWallMaterial = 1, kLastWallMaterial = 3;
inline constexpr int kFibreMaterial = 4, kFirstPropMaterial = 5;

class Props {
 public:
  Props(Dice& dice, Geometry& geometry) : dice_(dice), geometry_(geometry) {}

  // A solid, a vase, a ring, a boulder or a drape, perhaps in a row of its like.
  void object(const Frame& frame);
  // Shelves, a table, stairs, a lattice or a heap.
  void furniture(const Frame& frame);
  // The unit box, with a window in it if so asked. It is thin along x.
  void wall(const Frame& frame, bool has_window);
  void building(const Frame& frame);
  void terrain(float reach);

  void fur(Vec3 centre, float radius);
  void foliage(Vec3 centre, float radius);
  void grass(Vec3 centre, float reach);

 private:
  void box(const Frame& frame, Finish finish) { geometry_.add(Primitive::Kind::kBox, frame, finish); }
  void sculpture(const Frame& frame, Finish finish);
  void shelves(const Frame& frame, Finish finish);
  void lattice(const Frame& frame, Finish finish);
  void blinds(const Frame& frame, Finish finish);
  Finish any_finish() { return {dice_.whole(kFirstPropMaterial, kMaterials - 1)}; }
  Finish wall_finish() { return {dice_.whole(kFirstWallMaterial, kLastWallMaterial)}; }

  Dice& dice_;
  Geometry& geometry_;
};

}  // namespace usp::training

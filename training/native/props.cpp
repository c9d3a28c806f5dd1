#include "props.h"

namespace usp::training {
namespace {

// The centre of piece `i` of `count` equal pieces from -1 to 1.
float slot(int i, int count) { return (2.0F * i + 1) / count - 1; }

}  // namespace

void Props::object(const Frame& frame) {
  if (dice_.chance(0.3F)) return sculpture(frame, any_finish());
  const auto kind = static_cast<Primitive::Kind>(dice_.whole(0, 2));
  const Vec3 heading = dice_.chance(0.7F) ? normalize(frame.x) : dice_.direction();
  const Vec3 stride = heading * (max(length(frame.x), 0.03F) * dice_.between(2.1F, 6));
  const bool is_motley = dice_.chance(0.4F);
  Finish finish = any_finish();
  Frame copy = frame;
  for (int left = dice_.chance(0.25F) ? dice_.whole(2, 10) : 1; left > 0; --left) {
    geometry_.add(kind, copy, finish);
    copy.origin += stride;
    if (is_motley) finish = any_finish();
  }
}

void Props::sculpture(const Frame& frame, Finish finish) {
  enum class Form { kBoulder, kRing, kVase, kCone, kDrape };
  const auto form = dice_.chance(0.25F) ? Form::kBoulder : static_cast<Form>(dice_.whole(0, 4));
  const uint32_t seed = dice_.bits();
  const float waviness = dice_.between(1, 4);
  const float depth = dice_.between(0.1F, 0.45F);
  const auto point_at = [&](float u, float v) -> Vec3 {
    const Vec3 outward = about({0, 0, 1}, 0, u);
    const Vec3 on_ball = outward * sinf(kPi * v) - Vec3{0, 0, cosf(kPi * v)};
    switch (form) {
      case Form::kBoulder: return on_ball * (1 + 3 * depth * (value_noise(on_ball * waviness, seed) - 0.5F));
      case Form::kRing: return outward * (1 + depth * cosf(2 * kPi * v)) + Vec3{0, 0, depth * sinf(2 * kPi * v)};
      case Form::kVase:
        return outward * (min(8 * min(v, 1 - v), 1) * (0.6F + depth * sinf(4 * waviness * v))) + Vec3{0, 0, 2 * v - 1};
      case Form::kCone: return outward * min(10 * v, (1 - v) / 0.9F) + Vec3{0, 0, max(v - 0.1F, 0) * 2.2F - 1};
      case Form::kDrape: break;
    }
    return {3 * u - 1.5F, 2 * depth * value_noise({4 * waviness * u, waviness * v, 0}, seed), 3 * v - 1};
  };
  const bool is_smooth = dice_.chance(0.85F);
  geometry_.add_sheet([&](float u, float v) { return frame.place(point_at(u, v)); }, is_smooth ? 20 : 10, is_smooth,
                      finish);
}

void Props::furniture(const Frame& frame) {
  const Finish finish = any_finish();
  const int count = dice_.whole(4, 14);
  const float thickness = dice_.log_between(0.02F, 0.1F);
  switch (dice_.whole(0, 4)) {
    case 0: return shelves(frame, finish);
    case 1: return lattice(frame, finish);
    case 2:  // a table
      box(frame.part({}, {1, 1, thickness}), finish);
      for (int leg = 0; leg < 4; ++leg) {
        box(frame.part(cube_corner(leg) * 1.8F - Vec3{0.9F, 0.9F, 0.5F}, {thickness, thickness, 0.5F}), finish);
      }
      return object(Frame::around(frame.place({0, 0, 0.3F}), {0, 0, 1}, 0.1F, all(0.25F * length(frame.z))));
    case 3:  // stairs
      for (int i = 0; i < count; ++i) {
        box(frame.part({0, slot(i, count), slot(i, count)}, {1, 1.2F / count, 1.0F / count}), finish);
      }
      return;
    default:  // a heap
      const auto kind = static_cast<Primitive::Kind>(dice_.whole(0, 2));
      for (int i = 0; i < count * count * 2; ++i) {
        const Vec3 at = frame.place(dice_.between({-1.5F, -1.5F, -1}, {1.5F, 1.5F, count % 2 == 0 ? -0.9F : 1}));
        geometry_.add(kind, Frame::around(at, dice_.direction(), 0, all(1.5F * thickness)),
                      count % 3 == 0 ? finish : any_finish());
      }
  }
}

void Props::shelves(const Frame& frame, Finish finish) {
  const int rows = dice_.whole(2, 6);
  const int columns = dice_.whole(4, 24);
  for (int row = 0; row < rows; ++row) {
    const float floor = slot(row, rows) - 1.0F / rows;
    box(frame.part({0, 0, floor}, {1, 0.3F, 0.015F}), finish);
    for (int column = 0; column < columns; ++column) {
      const Vec3 half = dice_.between({0.5F / columns, 0.15F, 0.4F / rows}, {1.0F / columns, 0.28F, 0.9F / rows});
      box(frame.part({slot(column, columns), 0, floor + half.z}, half),
          {any_finish().material, dice_.between(0, 0.5F)});
    }
  }
}

// In the frame's y and z.
void Props::lattice(const Frame& frame, Finish finish) {
  const float radius = dice_.log_between(0.004F, 0.04F);
  const int uprights = dice_.whole(0, 14);
  const int rails = dice_.whole(uprights < 2 ? 4 : 0, 14);
  for (int i = 0; i < uprights; ++i) {
    geometry_.add_rod(frame.place({0, slot(i, uprights), -1}), frame.place({0, slot(i, uprights), 1}), radius, finish);
  }
  for (int i = 0; i < rails; ++i) {
    geometry_.add_rod(frame.place({0, -1, slot(i, rails)}), frame.place({0, 1, slot(i, rails)}), radius, finish);
  }
}

// In the frame's y and z. Slats are often thinner than a pixel, with a bright sky between them.
void Props::blinds(const Frame& frame, Finish finish) {
  const int count = dice_.whole(6, 40);
  const float thickness = dice_.between(0.1F, 0.7F) / count;
  const bool is_upright = dice_.chance(0.25F);
  for (int i = 0; i < count; ++i) {
    const float at = slot(i, count);
    box(is_upright ? frame.part({0, at, 0}, {0.5F, thickness, 1}) : frame.part({0, 0, at}, {0.5F, 1, thickness}),
        finish);
  }
}

void Props::wall(const Frame& frame, bool has_window) {
  const Finish finish = wall_finish();
  if (!has_window) {
    box(frame, finish);
    for (int left = dice_.whole(-3, 3); left > 0; --left) {  // pictures, doors and pilasters
      const Vec3 at = dice_.between({0, -0.8F, -0.5F}, {0, 0.8F, 0.4F});
      box(frame.part(at, dice_.between({1.2F, 0.03F, 0.15F}, {4, 0.25F, 0.8F})), any_finish());
    }
    return;
  }
  const Vec3 opening = dice_.between({1, 0.15F, 0.3F}, {1, 0.8F, 0.8F});
  for (const float sign : {-1.0F, 1.0F}) {
    box(frame.part({0, sign * (1 + opening.y) / 2, 0}, {1, (1 - opening.y) / 2, 1}), finish);
    box(frame.part({0, 0, sign * (1 + opening.z) / 2}, {1, opening.y, (1 - opening.z) / 2}), finish);
  }
  if (dice_.chance(0.35F)) return blinds(frame.part({}, opening), finish);
  if (dice_.chance(0.7F)) lattice(frame.part({}, opening), finish);
}

void Props::building(const Frame& frame) {
  const Finish finish = wall_finish();
  const int floors = dice_.whole(2, 5);
  const int bays = dice_.whole(2, 7);
  const bool is_colonnade = dice_.chance(0.3F);
  box(is_colonnade ? frame.part({0, 0, 1}, {1, 1, 0.06F}) : frame, finish);
  const Finish panes[] = {any_finish(), any_finish(), {kMaterials - 1}};
  for (int bay = 0; bay < bays; ++bay) {
    if (is_colonnade) {
      for (const float x : {-0.9F, 0.9F}) {
        geometry_.add_rod(frame.place({x, slot(bay, bays), -1}), frame.place({x, slot(bay, bays), 1}), 0.12F, finish);
      }
      continue;
    }
    for (int floor = 0; floor < floors; ++floor) {
      box(frame.part({0, slot(bay, bays), slot(floor, floors)}, {1.02F, 0.5F / bays, 0.5F / floors}),
          panes[dice_.whole(0, 2)]);
    }
  }
}

void Props::terrain(float reach) {
  const uint32_t seed = dice_.bits();
  const float height = dice_.log_between(0.3F, 1.5F);
  const auto point_at = [&](float u, float v) {
    const Vec3 flat{(2 * u - 1) * reach, (2 * v - 1) * reach, 0};
    return flat + Vec3{0, 0, height * (raw_pattern(Pattern::Kind::kClouds, flat * 0.7F, seed) - 0.5F)};
  };
  geometry_.add_sheet(point_at, 40, dice_.chance(0.7F), wall_finish());
}

void Props::fur(Vec3 centre, float radius) {
  geometry_.add(Primitive::Kind::kBall, Frame::around(centre, {0, 0, 1}, 0, all(radius)), {kFibreMaterial});
  const float segment = radius * dice_.between(0.08F, 0.35F);
  const float thickness = radius * dice_.log_between(0.004F, 0.02F);
  const float frizz = dice_.log_between(0.05F, 0.8F);
  const Vec3 comb = dice_.direction(-1, 0) * 0.6F;
  for (int left = dice_.whole(500, 2500); left > 0; --left) {
    Vec3 heading = dice_.direction();
    Vec3 at = centre + heading * radius;
    for (int piece = 0; piece < 3; ++piece) {
      heading = normalize(heading + comb + dice_.direction() * frizz);
      geometry_.add_rod(at, at + heading * segment, thickness * (1 - 0.3F * piece), {kFibreMaterial});
      at += heading * segment;
    }
  }
}

void Props::foliage(Vec3 centre, float radius) {
  geometry_.add_rod({centre.x, centre.y, 0}, centre, radius * 0.06F, any_finish());
  const float size = radius * dice_.log_between(0.04F, 0.2F);
  const float variety = dice_.chance(0.5F) ? 0 : 0.6F;
  for (int left = static_cast<int>(dice_.log_between(200, 2500)); left > 0; --left) {
    const Vec3 outward = dice_.direction();
    const Vec3 at = centre + outward * (radius * sqrtf(dice_.between(0, 1)));
    const Vec3 corners[] = {at, at + dice_.direction() * (1.5F * size), at + dice_.direction() * size};
    geometry_.add_triangle(corners[0], corners[1], corners[2], {kFibreMaterial, dice_.between(0, variety)});
  }
}

void Props::grass(Vec3 centre, float reach) {
  const float height = dice_.log_between(0.08F, 0.5F);
  const float width = dice_.log_between(0.004F, 0.03F);
  const float variety = dice_.chance(0.5F) ? 0 : 0.6F;
  for (int left = dice_.whole(2000, 9000); left > 0; --left) {
    const Vec3 root = centre + dice_.between({-reach, -reach, 0}, {reach, reach, 0});
    const Vec3 side = dice_.direction(0, 0) * width;
    const Vec3 tip = root + dice_.between({-0.4F, -0.4F, 0.4F}, {0.4F, 0.4F, 1.2F}) * height;
    geometry_.add_triangle(root - side, root + side, tip, {kFibreMaterial, dice_.between(0, variety)});
  }
}

}  // namespace usp::training

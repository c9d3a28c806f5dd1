#include "generator.h"

#include <array>

#include "props.h"

namespace usp::training {
namespace {

constexpr Vec3 kUp{0, 0, 1};

// The action is within about 2 of the origin. Lights are set so that what they light has a radiance near 1.
class Generator {
 public:
  Generator(uint32_t seed, bool is_shot)
      : dice_(seed),
        is_indoors_(dice_.chance(0.45F)),
        has_motion_(dice_.chance(0.14F) || is_shot),
        reach_(dice_.between(2.8F, 4.5F)),
        ceiling_(dice_.between(2.3F, 3.5F)) {
    scene_.seed = seed;
    choose_habits();
    choose_materials();
    is_indoors_ ? build_room() : build_outdoors();
    furnish();
    choose_lights();
    choose_medium();
    choose_camera(is_shot);
  }

  GeneratedScene finish() {
    GeneratedScene result{scene_, {}, {}};
    for (int i = 0; i < kMaxBodies && !bodies_[i].empty(); ++i) {
      result.scene.bodies[result.scene.body_count++].root = bodies_[i].build(result.primitives, result.nodes);
    }
    return result;
  }

 private:
  void choose_habits() {
    Habits& habits = scene_.habits;
    habits.sampling = dice_.chance(0.6F)   ? Sampling::kStratified
                      : dice_.chance(0.6F) ? Sampling::kIndependent
                                           : Sampling::kBlueNoise;
    habits.filter = dice_.chance(0.65F)  ? PixelFilter::kSampledGaussian
                    : dice_.chance(0.5F) ? PixelFilter::kBox
                                         : PixelFilter::kSplattedGaussian;
    const bool splats = habits.filter == PixelFilter::kSplattedGaussian;
    habits.filter_deviation = splats ? dice_.between(0.35F, 0.62F) : dice_.between(0.36F, 0.52F);
    habits.guides = dice_.chance(0.7F) ? Guides::kThroughMirrors : Guides::kFirstHit;
    if (!splats && dice_.chance(0.1F)) habits.guides = dice_.chance(0.6F) ? Guides::kOwnPass : Guides::kRasterized;
    habits.mirror_roughness = dice_.chance(0.6F) ? 0.27F : dice_.between(0.03F, 0.2F);
    habits.sky_albedo = dice_.chance(0.55F)   ? SkyAlbedo::kRadiance
                        : dice_.chance(0.75F) ? SkyAlbedo::kBlack
                                              : SkyAlbedo::kWhite;
    habits.split = static_cast<Split>(dice_.whole(0, 2));
    habits.indirect_clamp = dice_.chance(0.85F) ? dice_.log_between(2, 20) : 300;
    habits.bounces = dice_.whole(2, 6);
    habits.samples_lights = !dice_.chance(0.04F);
    habits.samples_every_light = dice_.chance(0.2F);
    habits.is_spectral = dice_.chance(0.04F);
    habits.has_transparent_film = !is_indoors_ && dice_.chance(0.25F);
    habits.has_camera_space_normals = dice_.chance(0.6F);
    habits.albedo = dice_.chance(0.3F) ? Albedo::kColorPlusFresnel : static_cast<Albedo>(dice_.whole(0, 2));
    habits.fog_guides = dice_.chance(0.3F) ? FogGuides::kExpected : static_cast<FogGuides>(dice_.whole(0, 2));
  }

  Material opaque_material(float plainness) {
    Material material{.color = dice_.paint()};
    material.second_color = dice_.chance(0.5F) ? dice_.paint() : material.color * dice_.between(0.2F, 0.9F);
    if (!dice_.chance(plainness)) material.paint = dice_.pattern(1, 30);
    if (!dice_.chance(plainness) && dice_.chance(0.3F)) material.stain = dice_.pattern(3, 60);
    if (!dice_.chance(plainness) && dice_.chance(0.45F)) {
      const bool follows_paint = material.paint.kind != Pattern::Kind::kNone && dice_.chance(0.4F);
      material.relief = follows_paint ? material.paint : dice_.pattern(2, 40);
      material.bump = dice_.log_between(0.02F, 0.6F);
    }
    material.roughness = dice_.chance(0.35F) ? dice_.log_between(0.02F, 0.3F) : dice_.between(0.2F, 0.9F);
    material.second_roughness = dice_.chance(0.2F) ? dice_.between(0.05F, 0.8F) : material.roughness;
    material.specular = dice_.chance(0.8F) ? 1 : 0;
    return material;
  }

  void choose_materials() {
    const float plainness = dice_.between(0.15F, 0.95F);
    for (int i = 0; i < kMaterials; ++i) {
      Material& material = scene_.materials[i] = opaque_material(plainness);
      if (i < kFibreMaterial) {
        if (dice_.chance(0.05F)) material.metallic = 1;
        if (i != kFloorMaterial && dice_.chance(0.4F)) material = {.color = dice_.hue(0, 0.15F) * 0.75F, .specular = 1};
      } else if (i == kFibreMaterial) {
        material.bump = 0;
        material.roughness = material.second_roughness = dice_.between(0.2F, 0.7F);
        material.translucency = dice_.chance(0.5F) ? dice_.between(0.2F, 0.7F) : 0;
      } else if (dice_.chance(i == kMaterials - 1 ? 0.4F : 0.02F)) {
        material.emission = dice_.log_between(1, 25);
      } else if (dice_.chance(0.2F)) {
        material.metallic = 1;
        if (dice_.chance(0.7F)) material.color = dice_.hue(0, 0.8F) * 0.9F;
      } else if (dice_.chance(0.14F)) {
        material.is_glass = true;
        material.color = material.second_color = dice_.hue(0, 0.8F);
        material.roughness = material.second_roughness = dice_.chance(0.7F) ? 0 : dice_.log_between(0.03F, 0.4F);
        if (dice_.chance(0.7F)) material.bump = 0;
      } else if (dice_.chance(0.1F)) {
        material.mean_free_path = dice_.hue(0.5F, 0.95F);
        material.mean_free_path *= dice_.log_between(0.02F, 0.3F);
      }
    }
    if (!is_indoors_ && dice_.chance(0.06F)) {  // water
      scene_.materials[kFloorMaterial] = {.color = dice_.hue(0.3F, 1) * 0.04F,
                                          .roughness = dice_.log_between(0.02F, 0.2F),
                                          .relief = {Pattern::Kind::kClouds, 0, all(dice_.log_between(1, 8))},
                                          .bump = dice_.log_between(0.03F, 0.3F),
                                          .specular = 1};
    }
  }

  void add_slab(float height, float reach, int material) {
    bodies_[0].add(Primitive::Kind::kBox, Frame::around(kUp * height, kUp, 0, {reach, reach, 0.05F}), {material});
  }

  void add_wall(int side, bool has_window) {
    const Vec3 centre = about(kUp, 0, side * 0.25F) * reach_ + kUp * (ceiling_ / 2);
    props_.wall(Frame::around(centre, kUp, side * 0.25F, {0.05F, reach_, ceiling_ / 2}), has_window);
    if (has_window) landmarks_.push_back(centre);
  }

  void build_room() {
    add_slab(-0.05F, reach_, kFloorMaterial);
    if (dice_.chance(0.9F)) add_slab(ceiling_, reach_, kFirstWallMaterial);
    for (int side = 0; side < 4; ++side) {
      if (dice_.chance(0.93F)) add_wall(side, dice_.chance(0.27F));
    }
  }

  void build_outdoors() {
    add_slab(-0.05F, dice_.log_between(scene_.habits.has_transparent_film ? 1 : 4, 50), kFloorMaterial);
    if (dice_.chance(0.08F)) props_.terrain(dice_.between(3, 7));
    if (dice_.chance(0.14F)) props_.grass({}, dice_.between(1.2F, 3.5F));
    for (int side = 0; side < 4; ++side) {
      if (dice_.chance(0.07F)) add_wall(side, dice_.chance(0.5F));
    }
    for (int left = dice_.chance(0.25F) ? dice_.whole(2, 7) : 0; left > 0; --left) {
      const float turns = dice_.between(0, 1);
      const Vec3 half = dice_.between({0.6F, 1, 1}, {1.3F, 3, 3});
      const Vec3 centre = about(kUp, 0, turns) * dice_.between(4.5F, 8) + kUp * half.z;
      props_.building(Frame::around(centre, kUp, turns + dice_.between(-0.1F, 0.1F), half));
    }
  }

  // For something that stands, or floats, near the origin.
  Frame any_frame(Vec3 half_size, float reach, bool is_upright) {
    Vec3 centre = dice_.between({-reach, -reach, 0.1F}, {reach, reach, 1.8F});
    if (is_upright && dice_.chance(0.85F)) centre.z = half_size.z;
    const Vec3 axis = is_upright ? kUp : dice_.direction();
    landmarks_.push_back(centre);
    return Frame::around(centre, axis, dice_.between(0, 1), half_size);
  }

  void add_object(Props props) {
    const float size = dice_.log_between(0.14F, 0.7F);
    Vec3 half = all(size);
    if (dice_.chance(0.45F)) half *= {dice_.log_between(0.05F, 1), dice_.log_between(0.1F, 1), dice_.between(0.3F, 2)};
    props.object(any_frame(half, 1.7F, dice_.chance(0.7F)));
  }

  void furnish() {
    for (int left = dice_.whole(3, 12); left > 0; --left) add_object(props_);
    for (int left = dice_.whole(is_indoors_ ? 0 : -2, 3); left > 0; --left) {
      props_.furniture(any_frame(dice_.between(all(0.4F), all(1.1F)), 2, true));
    }
    for (int left = dice_.chance(0.15F) ? dice_.whole(1, 3) : 0; left > 0; --left) {
      const float radius = dice_.between(0.3F, 1);
      props_.foliage(any_frame(all(radius * 1.6F), 2, true).origin, radius);
    }
    if (dice_.chance(0.11F)) {
      const float radius = dice_.between(0.25F, 0.55F);
      props_.fur(any_frame(all(radius * 1.5F), 1, true).origin, radius);
      landmarks_ = {landmarks_.back()};
    }
    for (int i = has_motion_ ? dice_.whole(1, kMaxBodies - 1) : 0; i > 0; --i) {
      add_object({dice_, bodies_[i]});
      Body& body = scene_.bodies[i];
      body.pivot = landmarks_.back();
      body.velocity = dice_.direction(-0.5F, 0.5F);
      body.velocity *= dice_.log_between(0.03F, 1);
      body.axis = dice_.direction();
      if (dice_.chance(0.4F)) body.spin = dice_.log_between(0.1F, 1.5F);
    }
  }

  Light lamp() {
    Light light{.kind = dice_.chance(0.45F) ? Light::Kind::kSquare : Light::Kind::kSphere,
                .is_visible = dice_.chance(0.3F),
                .position = dice_.between({-2.4F, -2.4F, 0.4F}, {2.4F, 2.4F, ceiling_ - 0.3F})};
    if (dice_.chance(0.5F)) light.position.z = is_indoors_ ? ceiling_ - 0.2F : dice_.between(2.5F, 4.5F);
    light.axis = normalize(dice_.direction() - light.position * (dice_.chance(0.85F) ? 1 : 0));
    const bool is_square = light.kind == Light::Kind::kSquare;
    light.radius = is_square ? dice_.log_between(0.1F, 1.2F) : dice_.log_between(0.02F, 0.4F);
    if (!scene_.habits.samples_lights) light.radius = dice_.between(0.4F, 1);
    light.radiance = dice_.hue(0, dice_.chance(0.25F) ? 1 : 0.4F);
    light.radiance *= dice_.log_between(1, 20) / (kPi * square(light.radius));
    if (!is_square && dice_.chance(0.35F)) {
      light.spot_cosine = dice_.between(0.4F, 0.97F);
      light.spot_sharpness = dice_.log_between(3, 30) / (1 - light.spot_cosine);
      light.radiance *= 3;
    }
    if (dice_.chance(0.15F)) light.gobo = dice_.pattern(0.7F, 10);
    return light;
  }

  Light sun() {
    Light light{.kind = Light::Kind::kSun,
                .axis = dice_.direction(0.1F, is_indoors_ ? 0.7F : 0.95F),
                .radius = dice_.log_between(scene_.habits.samples_lights ? 0.005F : 0.15F, 0.25F)};
    light.radiance = dice_.hue(0, 0.4F);
    light.radiance *= dice_.log_between(1, is_indoors_ ? 30 : 10) / (kPi * square(light.radius));
    if (dice_.chance(0.15F)) light.gobo = dice_.pattern(0.7F, 10);
    return light;
  }

  void choose_lights() {
    const auto add = [&](const Light& light) { scene_.lights[scene_.light_count++] = light; };
    if (dice_.chance(is_indoors_ ? 0.35F : 0.55F)) add(sun());
    for (int left = is_indoors_ ? dice_.whole(1, 3) : dice_.whole(-1, 3); left > 0; --left) add(lamp());
    // Small lamps in view: stars in the lens when they are out of focus.
    for (int left = dice_.chance(0.13F) ? dice_.whole(2, 8) : 0; left > 0; --left) {
      Light bulb{.is_visible = true,
                 .position = dice_.between({-reach_, -reach_, 0.1F}, {reach_, reach_, 2}) * 0.95F,
                 .radiance = dice_.hue(0.2F, 1),
                 .radius = dice_.log_between(0.015F, 0.09F)};
      bulb.radiance *= dice_.log_between(5, 200);
      if (has_motion_ && dice_.chance(0.4F)) bulb.velocity = dice_.direction() * 0.15F;
      add(bulb);
    }

    Sky& sky = scene_.sky;
    const bool is_night = scene_.light_count > 0 && dice_.chance(0.3F);
    const float level = is_night ? dice_.log_between(0.001F, 0.05F) : dice_.log_between(0.1F, is_indoors_ ? 4 : 1.5F);
    sky.zenith = sky.horizon = dice_.hue(0, 0.7F) * level;
    if (dice_.chance(0.5F)) sky.horizon = dice_.hue(0, 0.7F) * (2 * level);
    if (dice_.chance(0.3F)) sky.clouds = dice_.pattern(1, 40);
    sky.cloud_color = dice_.hue(0, 0.6F);
    sky.cloud_color *= level * dice_.log_between(0.05F, 8);
  }

  // Narrow beams in the dark, which only the haze shows.
  void light_a_stage() {
    scene_.sky = {};
    scene_.light_count = dice_.whole(1, 4);
    for (int i = 0; i < scene_.light_count; ++i) {
      Light& beam = scene_.lights[i] = {.position = dice_.between({-2.4F, -2.4F, 1.5F}, {2.4F, 2.4F, ceiling_ - 0.2F}),
                                        .radiance = dice_.hue(0.2F, 1),
                                        .radius = dice_.log_between(0.02F, 0.1F)};
      beam.axis = normalize(dice_.between({-1.5F, -1.5F, 0}, {1.5F, 1.5F, 0}) - beam.position);
      beam.radiance *= dice_.log_between(20, 100) / (kPi * square(beam.radius));
      beam.spot_cosine = dice_.between(0.88F, 0.99F);
      beam.spot_sharpness = dice_.log_between(3, 30) / (1 - beam.spot_cosine);
    }
  }

  void choose_medium() {
    if (!dice_.chance(0.16F)) return;
    Medium& medium = scene_.medium;
    medium.albedo = dice_.hue(0, 0.3F);
    medium.albedo *= dice_.between(0.5F, 0.95F);
    if (dice_.chance(0.55F)) {
      medium.radius = dice_.between(3, 7);
      medium.density = dice_.log_between(0.02F, 0.3F);
      if (scene_.habits.samples_lights && dice_.chance(0.3F)) light_a_stage();
      return;
    }
    medium.radius = dice_.between(0.4F, 1.2F);
    medium.density = dice_.log_between(0.5F, 5) / medium.radius;
    medium.centre = any_frame(all(medium.radius), 1.2F, true).origin;
    if (dice_.chance(0.5F))
      medium.holes = {Pattern::Kind::kClouds, dice_.bits(), all(dice_.between(1, 4)), 0, 0.45F, 6};
  }

  void choose_camera(bool is_shot) {
    if (!is_shot && dice_.chance(0.04F)) {
      scene_.atlas = {.cell = static_cast<int>(dice_.log_between(10, 128)),
                      .gutter = dice_.whole(1, 4),
                      .texel_size = dice_.log_between(0.01F, 0.08F)};
      scene_.habits.guides = Guides::kFirstHit;
      scene_.habits.filter = PixelFilter::kBox;
      scene_.medium = {};
    }
    Camera& camera = scene_.camera;
    camera.position = dice_.direction(0, 0);
    camera.position *= is_indoors_ ? reach_ * dice_.between(0.8F, 0.95F) : dice_.between(3, 7);
    camera.position.z = dice_.between(0.3F, is_indoors_ ? ceiling_ - 0.3F : 3);
    const Vec3 landmark = landmarks_[dice_.bits() % landmarks_.size()];
    const Vec3 target = landmark * 0.7F + dice_.between({-0.3F, -0.3F, -0.1F}, {0.3F, 0.3F, 0.4F});
    camera.forward = normalize(target - camera.position);
    camera.right = normalize(cross(camera.forward, dice_.chance(0.7F) ? kUp : kUp + dice_.direction() * 0.5F));
    camera.up = cross(camera.right, camera.forward);
    // A narrow view stands for a piece of a large frame.
    camera.half_field = dice_.chance(0.75F) ? dice_.log_between(0.24F, 0.75F) : dice_.log_between(0.05F, 0.24F);
    camera.focus_distance = length(target - camera.position) * dice_.between(0.7F, 1.2F);
    if (dice_.chance(0.22F)) camera.aperture = camera.half_field * dice_.log_between(0.04F, 0.6F);
    if (!has_motion_) return;
    camera.shutter = is_shot && dice_.chance(0.5F) ? 0 : 0.5F;
    if (!dice_.chance(is_shot ? 0.8F : 0.35F)) return;
    const float speed = camera.half_field * dice_.log_between(0.01F, 0.25F);
    camera.velocity = dice_.direction(-0.3F, 0.3F) * (2 * speed);
    camera.pan = dice_.between(-speed, speed);
  }

  Dice dice_;
  bool is_indoors_, has_motion_;
  float reach_, ceiling_;  // of the walls
  Scene scene_;
  std::array<Geometry, kMaxBodies> bodies_;
  Props props_{dice_, bodies_[0]};
  std::vector<Vec3> landmarks_;  // what the camera may look at
};

}  // namespace

GeneratedScene generate_scene(uint32_t seed, bool is_shot) { return Generator(seed, is_shot).finish(); }

}  // namespace usp::training

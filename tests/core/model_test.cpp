#include <cmath>
#include <cstring>
#include <fstream>
#include <set>

#include "model/catalog.h"
#include "model/topologies.h"
#include "support/errors.h"
#include "support/networks.h"

namespace usp::test {
namespace {

auto reading(std::vector<std::byte> file) {
  return [file = std::move(file)] { const TensorArchive archive(file); };
}

auto reading(std::string_view text) {
  const auto bytes = std::as_bytes(std::span(text));
  return reading(std::vector(bytes.begin(), bytes.end()));
}

auto validating(const auto& change) {
  TestNetwork network = tiny_unet();
  change(network);
  return [network] { (void)network.model(); };
}

TEST(Tza, ReadsBothElementTypes) {
  const TensorArchive archive(write_tza({{"a", {3}, "x", 'h', {1, -2, 0.5F}}, {"b", {1, 2}, "oi", 'f', {0.1F, 7}}}));
  std::array<float, 2> values{};
  archive.find("a")->read(1, values);
  EXPECT_THAT(values, ::testing::ElementsAre(-2, 0.5F));
  archive.find("b")->read(0, values);
  EXPECT_THAT(values, ::testing::ElementsAre(0.1F, 7));
  EXPECT_EQ(archive.find("b")->shape_text(), "1x2");
  EXPECT_EQ(archive.find("c"), nullptr);
  archive.find("b")->read(2, {});
}

TEST(Tza, SaysWhatCameInPlaceOfWeights) {
  EXPECT_THAT(reading("version https://git-lfs.github.com/spec/v1\noid sha256:e5"), fails_with("Git LFS"));
  EXPECT_THAT(reading("\xEF\xBB\xBF\r\n<!DOCTYPE html><html>"), fails_with("HTML"));
  EXPECT_THAT(reading(""), fails_with("empty"));
  EXPECT_THAT(reading("PK\3\4 an archive"), fails_with("not a TZA"));
  EXPECT_THAT(reading("\xD7\x41\3\1........"), fails_with("version 3.1"));
}

TEST(Tza, RefusesEveryTruncation) {
  const std::vector<std::byte> file = write_tza({{"a", {3}, "x", 'h', {1, 2, 3}}, {"b", {1}, "x", 'f', {4}}});
  for (size_t size = 2; size < file.size(); ++size) {
    EXPECT_THAT(reading(std::vector(file.begin(), file.begin() + size)), fails_with("truncated"));
  }
}

TEST(Tza, BelievesNoHeader) {
  EXPECT_THAT(reading(write_tza({{"a", {65536, 65536, 65536, 65536}, "oihw"}})), fails_with("'a'", "256 MiB"));
  EXPECT_THAT(reading(write_tza({{"a", {1000}, "x"}})), fails_with("'a'", "4000 bytes"));
  EXPECT_THAT(reading(write_tza({{"a", {1}, "x", 'd', {1}}})), fails_with("'a'", "'d'"));
  EXPECT_THAT(reading(write_tza({{"a", {0}, "x"}, {"a", {0}, "x"}})), fails_with("'a'", "twice"));
  EXPECT_THAT(reading(write_tza({{"", {0}, "x"}})), fails_with("name"));
  std::vector<std::byte> file = write_tza({});
  std::memset(&file[12], 0xFF, 4);
  EXPECT_THAT(reading(file), fails_with("4294967295 tensors"));
  std::memset(&file[4], 0xFF, 8);
  EXPECT_THAT(reading(file), fails_with("damaged"));
  EXPECT_THAT([] { check_weights_size(kMaxWeightsBytes + 1); }, fails_with("256 MiB"));
}

TEST(Tza, GathersLooseTensors) {
  std::array<float, 2> source{1, -2}, values{};
  StoredTensor loose{"a", {2}, "x", ElementType::kFloat32, std::as_bytes(std::span(source))};
  const TensorArchive archive = TensorArchive::gather({loose});
  source = {};
  archive.find("a")->read(0, values);
  EXPECT_THAT(values, ::testing::ElementsAre(1, -2));
  EXPECT_THAT([&] { TensorArchive::gather({loose, loose}); }, fails_with("'a'", "twice"));
  loose.shape = {3};
  EXPECT_THAT([&] { TensorArchive::gather({loose}); }, fails_with("'a'", "8 bytes", "takes 12"));
}

TEST(Model, DetectsThePublishedTopologiesAndDerivesTheirFields) {
  Random random(1);
  for (const int channels : {3, 6, 9}) {
    const Model base(with_random_weights(unet_graph(), channels, 1, 9, random).archive());
    EXPECT_EQ(base.graph().id, "unet");
    EXPECT_EQ(base.input_channels(), channels);
    EXPECT_EQ(base.receptive_field(), 174);
    const Model large(with_random_weights(large_unet_graph(), channels, 1, 9, random).archive());
    EXPECT_EQ(large.graph().id, "unet-large");
    EXPECT_EQ(large.receptive_field(), 202);
  }
  EXPECT_THAT([&] { Model(random_network(3, 2, random).archive()); }, fails_with("no known topology"));
}

TEST(Model, NamesTheTensorThatIsWrong) {
  using N = TestNetwork;
  EXPECT_THAT(validating([](N& n) { n.tensor("enc_conv2.bias").name = "x"; }), fails_with("'enc_conv2.bias'", "lack"));
  EXPECT_THAT(validating([](N& n) { n.tensor("enc_conv2.weight").layout = "ohwi"; }),
              fails_with("'enc_conv2'", "'ohwi'"));
  EXPECT_THAT(validating([](N& n) { n.tensor("enc_conv2.weight").shape[3] = 1; }), fails_with("'enc_conv2'", "3x1"));
  EXPECT_THAT(validating([](N& n) { n.tensor("enc_conv2.weight").shape[0] = 0; }),
              fails_with("'enc_conv2'", "1 to 2048"));
  EXPECT_THAT(validating([](N& n) { n.tensor("dec_conv0.bias").shape = {2}; }),
              fails_with("'dec_conv0.bias'", "3 values"));
  EXPECT_THAT(validating([](N& n) { n.tensor("dec_conv3a.weight").shape[1] = 1; }),
              fails_with("'dec_conv3a'", "'concat3'"));
  EXPECT_THAT(validating([](N& n) { n.tensor("enc_conv0.weight").shape[1] = 4; }),
              fails_with("'enc_conv0'", "3, 6 or 9"));
  EXPECT_THAT(validating([](N& n) {
                n.tensor("enc_conv1.bias") = {"enc_conv1.bias", {}, "", 'f', {1}};
              }),
              fails_with("a scalar"));
  EXPECT_THAT(validating([](N& n) {
                n.tensor("dec_conv0.bias") = {"dec_conv0.bias", {3}, "x", 'f', {0, NAN, 0}};
              }),
              fails_with("'dec_conv0.bias'", "NaN"));
  EXPECT_THAT(validating([](N& n) { n.tensors.push_back({"spare\n", {0}, "x"}); }), fails_with("'spare?'"));
  EXPECT_NO_THROW(validating([](N& n) {
    n.tensors.push_back({"spare", {0}, "x"});
    n.graph.allow_additional_tensors = true;
  })());
}

TEST(Model, NamesTheNodeThatIsWrong) {
  using N = TestNetwork;
  EXPECT_THAT(validating([](N& n) { n.graph.schema_version = 2; }), fails_with("version 2"));
  EXPECT_THAT(validating([](N& n) { n.graph.nodes.resize(257); }), fails_with("257 nodes", "256"));
  EXPECT_THAT(validating([](N& n) { n.node("pool2").id = "pool1"; }), fails_with("'pool1'", "earlier node"));
  EXPECT_THAT(validating([](N& n) { n.node("pool2").inputs = {"up4"}; }), fails_with("'pool2'", "'up4'"));
  EXPECT_THAT(validating([](N& n) { n.node("concat1").inputs.pop_back(); }), fails_with("'concat1'", "2 to 6"));
  EXPECT_THAT(validating([](N& n) { n.node("concat2").inputs[1] = "pool2"; }), fails_with("'concat2'", "1/2", "1/4"));
  EXPECT_THAT(validating([](N& n) { n.node("up1").inputs = {"input"}; }), fails_with("'up1'", "larger"));
  EXPECT_THAT(validating([](N& n) { n.graph.output = "dec_conv1b"; }), fails_with("'dec_conv1b'", "not 3"));
  EXPECT_THAT(validating([](N& n) { n.graph.output = "nowhere"; }), fails_with("'nowhere'"));
}

TEST(Model, DetectsOurFamilyAtAnyDepthAndNamesTheHeadThatIsWrong) {
  Random random(3);
  const TestNetwork network = random_pyramid(random);
  const Model detected(network.archive());
  EXPECT_EQ(detected.family(), Family::kPyramid);
  EXPECT_EQ(detected.graph().nodes.size(), network.graph.nodes.size());

  using N = TestNetwork;
  const auto changed = [](const auto& change) {
    N changing = tiny_pyramid();
    change(changing);
    return [changing] { (void)changing.model(); };
  };
  EXPECT_THAT(changed([](N& n) { n.node("head2").relu = true; }), fails_with("'head2'", "no activation"));
  EXPECT_THAT(changed([](N& n) { std::swap(n.graph.logits[2], n.graph.logits[3]); }), fails_with("'head3'", "1/8"));
  EXPECT_THAT(changed([](N& n) { std::swap(n.graph.logits[0], n.graph.logits[1]); }), fails_with("'head1'", "not 96"));
  EXPECT_THAT(changed([](N& n) { n.graph.logits.emplace_back("more"); }), fails_with("6 levels"));
  EXPECT_THAT(changed([](N& n) { n.node("up2").inputs = {"head3"}; }), fails_with("'up2'", "'head3'"));
  EXPECT_THAT(changed([](N& n) { n.node("up1").inputs = {"input"}; }), fails_with("'up1'", "larger than the input"));
  EXPECT_THAT(changed([](N& n) { n.tensor("encoder1_0.weight").shape[1] = 9; }), fails_with("'encoder1_0'", "has 48"));
}

TEST(Catalog, ReachesExactlyTheTrainedModels) {
  std::set<std::string> chosen, shipped;
  for (int kind = 0; kind <= static_cast<int>(Kind::kDirectionalLightmap); ++kind) {
    for (int guides = 0; guides <= (takes_guides(Kind(kind)) ? 2 : 0); ++guides) {
      for (int variant = 0; variant < 6; ++variant) {
        chosen.insert(trained_model_name(Kind(kind), GuideSet(guides), variant < 3, Quality(variant % 3)) + ".tza");
      }
    }
  }
  std::ifstream list(UNSPECKLE_WEIGHTS_LIST);
  for (std::string word; list >> word;) {
    if (word.ends_with(".tza")) shipped.insert(word);
  }
  EXPECT_EQ(shipped.size(), 23U);
  EXPECT_EQ(chosen, shipped);
}

}  // namespace
}  // namespace usp::test

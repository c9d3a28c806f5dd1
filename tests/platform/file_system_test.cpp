#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "platform/atomic_file.h"

namespace usp {
namespace {

namespace fs = std::filesystem;

class Replacement : public ::testing::Test {
 protected:
  void SetUp() override { fs::create_directory(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  static void write(AtomicFile& file, std::string_view text) { file.write(std::as_bytes(std::span(text))); }
  void save(std::string_view text) const {
    AtomicFile file(path_);
    write(file, text);
    file.commit();
  }
  static std::string rest_of(const Stream& stream) {
    std::string text(100, '\0');
    text.resize(std::fread(text.data(), 1, text.size(), stream.get()));
    return text;
  }
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_))
      found.push_back(entry.path().filename().string());
    return found;
  }

  static constexpr const char* kName = "кадр 雪 🎬.exr";
  const Path folder_ = fs::temp_directory_path() / join("unspeckle tëst ", std::random_device()());
  const Path path_ = folder_ / kName;
};

TEST_F(Replacement, KeepsANameInAnyScriptAndEveryByte) {
  save("a\nb\r\n\x1A.");
  EXPECT_THAT(names(), testing::ElementsAre(kName));
  EXPECT_TRUE(fs::exists(folder_ / u"кадр 雪 🎬.exr"));
  EXPECT_EQ(rest_of(open_for_reading(path_)), "a\nb\r\n\x1A.");
}

TEST_F(Replacement, OfAnOpenFileLeavesItsReaderTheEarlierOne) {
  save("earlier");
  {
    const Stream reader = open_for_reading(path_);
    save("later");
    EXPECT_EQ(rest_of(reader), "earlier");
    EXPECT_NE(status_of(reader.get()), status_of(open_for_reading(path_).get()));
  }
  EXPECT_EQ(rest_of(open_for_reading(path_)), "later");
  EXPECT_THAT(names(), testing::ElementsAre(kName));
}

TEST_F(Replacement, ThatIsNotCommittedLeavesOnlyTheEarlierFile) {
  save("earlier");
  {
    AtomicFile file(path_);
    write(file, "later");
  }
  EXPECT_THAT(names(), testing::ElementsAre(kName));
  EXPECT_EQ(rest_of(open_for_reading(path_)), "earlier");
}

TEST_F(Replacement, RemovesWhatADeadWriterLeftAndNotALivingOnes) {
  const AtomicFile living(path_);
  const std::string hidden = names().at(0);
  std::ofstream(folder_ / (hidden.substr(0, hidden.rfind('-')) + "-dead.tmp")) << "half";
  ASSERT_EQ(names().size(), 2U);
  AtomicFile::remove_abandoned(folder_, {&path_, 1});
  EXPECT_THAT(names(), testing::ElementsAre(hidden));
}

TEST_F(Replacement, SeeksBeyondFourGigabytes) {
  constexpr uint64_t kFar = uint64_t{5} << 30;
  AtomicFile file(path_);
  file.seek(kFar);
  EXPECT_EQ(file.position(), kFar);
}

TEST_F(Replacement, AMissingFileIsNamedAsSuch) {
  EXPECT_EQ(open_for_reading(path_), nullptr);
  EXPECT_EQ(system_reason(), "No such file or directory");
}

}  // namespace
}  // namespace usp

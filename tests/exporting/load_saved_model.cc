// Loads an export with the C++ loader that TF Serving uses, and runs its signatures.
// Arguments: the version's folder, then for each input SIGNATURE NAME FILE, where FILE holds a
// TensorProto. Prints each signature's outputs.

#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "tensorflow/cc/saved_model/loader.h"

namespace tf = tensorflow;

void Require(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status.message() << "\n";
  std::exit(1);
}

int main(int count, char** arguments) {
  tf::SavedModelBundleLite bundle;
  Require(tf::LoadSavedModel({}, {}, arguments[1], {"serve"}, &bundle));

  std::map<std::string, std::vector<std::pair<std::string, tf::Tensor>>> feeds;
  for (int at = 2; at + 2 < count; at += 3) {
    std::ifstream file(arguments[at + 2], std::ios::binary);
    tf::TensorProto proto;
    tf::Tensor tensor;
    if (!proto.ParseFromIstream(&file) || !tensor.FromProto(proto)) return 2;
    const auto& inputs = bundle.GetSignatures().at(arguments[at]).inputs();
    feeds[arguments[at]].emplace_back(inputs.at(arguments[at + 1]).name(), tensor);
  }

  for (const auto& [signature, inputs] : feeds) {
    std::vector<std::string> keys, names;
    for (const auto& [key, info] : bundle.GetSignatures().at(signature).outputs()) {
      keys.push_back(key);
      names.push_back(info.name());
    }
    std::vector<tf::Tensor> outputs;
    Require(bundle.GetSession()->Run(inputs, names, {}, &outputs));
    for (size_t index = 0; index < keys.size(); ++index) {
      std::cout << signature << " " << keys[index] << " " << outputs[index].SummarizeValue(8) << "\n";
    }
  }
}

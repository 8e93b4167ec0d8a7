// Loads a mesh, and saves a picture of it.
#include <penumbra/penumbra.h>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw penumbra::Error("usage: render MESH PICTURE.png");
  const penumbra::Device device = penumbra::Device::open("auto");

  penumbra::Warnings warnings;
  const penumbra::Mesh mesh = penumbra::load_mesh(device, argv[1], warnings);
  for (const penumbra::Notice& warning : warnings) std::cerr << "warning: " << warning.message() << '\n';

  const penumbra::Camera camera = penumbra::orbit(mesh, 1, 640, 480).front();
  const penumbra::Picture picture = penumbra::render(device, mesh, camera);
  if (picture.blank) throw penumbra::Error("the picture shows nothing");
  penumbra::save_png(argv[2], picture.color);
  std::cout << "Drew " << mesh.faces.size() << " faces on " << device.description() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

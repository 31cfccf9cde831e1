// The section of a heat sink with five fins on a chip, in millimetres. Mesh it with: gmsh -2 sink.geo
SetFactory("OpenCASCADE");
Mesh.MeshSizeMin = 10;
Mesh.MshFileVersion = 2.2;

Rectangle(1) = {9, -2, 0, 12, 2};
Rectangle(2) = {0, 0, 0, 42, 4};
For i In {0:4}
  Rectangle(3 + i) = {10*i, 4, 0, 2, 18};
EndFor
BooleanFragments{ Surface{:}; Delete; }{}

Physical Surface("chip") = {1};
Physical Surface("aluminium") = {2:7};
Physical Curve("underside") = Curve In BoundingBox{-1, -3, -1, 43, 0.1, 1};

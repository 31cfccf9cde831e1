// A block of 30 by 20 by 10 mm with a step cut from it.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 30, 20, 10};
Box(2) = {10.1, 0, 5, 20, 20, 5};
BooleanDifference{Volume{1}; Delete;}{Volume{2}; Delete;}
Physical Volume("body") = {1};
Physical Surface("base") = Surface In BoundingBox{-1, -1, -1, 31, 21, 1};
Mesh.MeshSizeMin = 15;

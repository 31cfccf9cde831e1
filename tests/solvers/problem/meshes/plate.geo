// A 2 by 1 plate of two materials, with a hole of radius 0.2 and a pinhole of radius 0.001.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 1, 1};
Rectangle(2) = {1, 0, 0, 1, 1};
Disk(3) = {0.5, 0.5, 0, 0.2};
Disk(4) = {1.5, 0.5, 0, 0.001};
BooleanDifference{Surface{1, 2}; Delete;}{Surface{3, 4}; Delete;}
Coherence;
Point(99) = {0.9, 0.1, 0};
Point{99} In Surface{1};
Physical Surface("steel") = {1};
Physical Surface("copper") = {2};
Physical Surface("all") = {1, 2};
Physical Curve("inlet") = Curve In BoundingBox{-0.01, -0.01, -1, 0.01, 1.01, 1};
Physical Curve("hole") = Curve In BoundingBox{0.29, 0.29, -1, 0.71, 0.71, 1};
Physical Curve(20) = Curve In BoundingBox{1.99, -0.01, -1, 2.01, 1.01, 1};
Mesh.MeshSizeMax = 0.5;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.MinimumCirclePoints = 16;

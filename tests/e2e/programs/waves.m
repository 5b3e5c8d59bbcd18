% waves.m CASE: Octave at work, for five minutes.
name = argv(){1};
rand("state", 1);
height = rand(200);
before = height;
speed = 0.2 + strcmp(name, "unstable");
if strcmp(name, "gaps")
  height(rand(200) < 0.3) = NaN;
end

tic;
for step = 1:merge(isempty(getenv("BRIEF")), 1e9, 50)
  if strcmp(name, "gaps")
    smooth = conv2(height, ones(3) / 9, "same") .* 2 - interp2(height, 0);
  else
    next = 2 * height - before + speed * conv2(height, [0 1 0; 1 -4 1; 0 1 0], "same");
    before = height;
    smooth = height = next;
  end
  if toc > 300, break; end
end
printf("%.17g\n", smooth);

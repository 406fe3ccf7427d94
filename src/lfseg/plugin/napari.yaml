name: napari-lfseg
display_name: Light field segmentation
visibility: public
categories: [Annotation, Segmentation, IO, Visualization]
contributions:
  commands:
    - id: napari-lfseg.get_reader
      title: Open a light field or an lfseg project
      python_name: lfseg.plugin.reader:get_reader
    - id: napari-lfseg.sample
      title: Render the sample light field
      python_name: lfseg.plugin.reader:sample
    - id: napari-lfseg.moving_sample
      title: Render the sample light field video
      python_name: lfseg.plugin.reader:moving_sample
    - id: napari-lfseg.write_project
      title: Save an lfseg project
      python_name: lfseg.plugin.writers:write_project
    - id: napari-lfseg.write_labels
      title: Save a light field's labels
      python_name: lfseg.plugin.writers:write_labels
    - id: napari-lfseg.write_image
      title: Save a light field's views or disparity
      python_name: lfseg.plugin.writers:write_image
    - id: napari-lfseg.open_folder
      title: Open Light Field Folder or Project...
      python_name: lfseg.plugin.widgets.launch:open_folder
    - id: napari-lfseg.save_project
      title: Save Light Field Project
      python_name: lfseg.plugin.widgets.launch:save_project
    - id: napari-lfseg.panel
      title: Light field workbench
      python_name: lfseg.plugin.widgets.docks:Panel
    - id: napari-lfseg.import
      title: Import a light field
      python_name: lfseg.plugin.widgets.docks:ImportDock
    - id: napari-lfseg.explore
      title: Views and EPIs of a light field
      python_name: lfseg.plugin.widgets.docks:ExploreDock
    - id: napari-lfseg.depth
      title: Depth of a light field
      python_name: lfseg.plugin.widgets.docks:DepthDock
    - id: napari-lfseg.segmentation
      title: Segment a light field
      python_name: lfseg.plugin.widgets.docks:SegmentationDock
    - id: napari-lfseg.level
      title: Level of a light field's regions
      python_name: lfseg.plugin.widgets.docks:LevelDock
    - id: napari-lfseg.objects
      title: Objects in a light field
      python_name: lfseg.plugin.widgets.docks:ObjectsDock
    - id: napari-lfseg.effects
      title: Flatten, sketch or refocus a light field
      python_name: lfseg.plugin.widgets.docks:EffectsDock
  readers:
    # Ordinary pictures are left to napari, or every photo would be ambiguous. Import opens mosaics.
    - command: napari-lfseg.get_reader
      accepts_directories: true
      filename_patterns:
        ["*.lfseg", "*.mat", "*.h5", "*.hdf5", "*.npy", "*.npz", "*.zarr", "*eslf*.png", "*lenslet*.*", "*quilt*.png",
         "*_qs[0-9]*x[0-9]*", "*light_field*.tif*", "*lightfield*.tif*", "*light_field*.png", "*lightfield*.png",
         "*Lightfield*.tif*", "*Lightfield*.png", "*.zip", "*.mpo", "*.lfp", "*.lfr",
         "*.mp4", "*.mov", "*.m4v", "*.3gp", "*.mkv", "*.webm", "*.avi", "*.mts", "*.m2ts"]
  writers:
    - command: napari-lfseg.write_project
      display_name: lfseg project
      layer_types: ["image*", "labels*"]
      filename_extensions: [".lfseg"]
    - command: napari-lfseg.write_labels
      display_name: light field labels
      layer_types: ["labels"]
      filename_extensions: [".npy", ".h5", ".tif", ".tiff", ".png"]
    - command: napari-lfseg.write_image
      display_name: light field views or disparity
      layer_types: ["image"]
      filename_extensions: [".npy", ".h5", ".tif", ".tiff", ".pfm", ".png", ".jpg", ".jpeg"]
  sample_data:
    - key: sample
      display_name: Light field sample
      command: napari-lfseg.sample
    - key: moving_sample
      display_name: Light field video sample
      command: napari-lfseg.moving_sample
  widgets:
    - { command: napari-lfseg.panel, display_name: Workbench }
    - { command: napari-lfseg.import, display_name: Import }
    - { command: napari-lfseg.explore, display_name: Explore }
    - { command: napari-lfseg.depth, display_name: Depth }
    - { command: napari-lfseg.segmentation, display_name: Segmentation }
    - { command: napari-lfseg.level, display_name: Level }
    - { command: napari-lfseg.objects, display_name: Objects }
    - { command: napari-lfseg.effects, display_name: Effects }
  menus:
    napari/file/io_utilities:
      - command: napari-lfseg.open_folder
      - command: napari-lfseg.import
      - command: napari-lfseg.save_project
    napari/layers/segment:
      - command: napari-lfseg.panel
    napari/layers/annotate:
      - command: napari-lfseg.objects
    napari/layers/measure:
      - command: napari-lfseg.depth
    napari/layers/visualize:
      - command: napari-lfseg.explore
    napari/layers/filter:
      - command: napari-lfseg.effects

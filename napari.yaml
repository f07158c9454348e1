name: napari-leafseg
display_name: LeafSeg
visibility: public
categories: [Segmentation, Annotation, Measurement]
contributions:
  commands:
    - id: napari-leafseg.steps
      title: LeafSeg
      python_name: napari_leafseg.gui.steps:StepsWidget
    - id: napari-leafseg.open
      title: Open images
      python_name: napari_leafseg.gui.images_widget:ImagesWidget
    - id: napari-leafseg.segment
      title: Segment leaves
      python_name: napari_leafseg.gui.segment_widget:SegmentWidget
    - id: napari-leafseg.track
      title: Track leaves
      python_name: napari_leafseg.gui.track_widget:TrackWidget
    - id: napari-leafseg.correct
      title: Correct leaves
      python_name: napari_leafseg.gui.correct_widget:CorrectWidget
    - id: napari-leafseg.train
      title: Train a leaf model
      python_name: napari_leafseg.gui.train_widget:TrainWidget
    - id: napari-leafseg.measure
      title: Measure and export leaves
      python_name: napari_leafseg.gui.measure_widget:MeasureWidget
    - id: napari-leafseg.read
      title: Open a LeafSeg project
      python_name: napari_leafseg.gui.contributions:get_reader
    - id: napari-leafseg.rosette
      title: Sample rosette
      python_name: napari_leafseg.gui.contributions:rosette
    - id: napari-leafseg.annotated_rosette
      title: Sample rosette with its leaves labelled
      python_name: napari_leafseg.gui.contributions:annotated_rosette
    - id: napari-leafseg.tray
      title: Sample tray
      python_name: napari_leafseg.gui.contributions:tray
    - id: napari-leafseg.real_tray
      title: Real tray photo, downloaded from the PlantCV project
      python_name: napari_leafseg.gui.contributions:real_tray
    - id: napari-leafseg.thermal
      title: Sample thermal time-lapse
      python_name: napari_leafseg.gui.contributions:thermal
  widgets:
    - {command: napari-leafseg.steps, display_name: All steps}
    - {command: napari-leafseg.open, display_name: Open}
    - {command: napari-leafseg.segment, display_name: Segment}
    - {command: napari-leafseg.track, display_name: Track}
    - {command: napari-leafseg.correct, display_name: Correct}
    - {command: napari-leafseg.train, display_name: Train}
    - {command: napari-leafseg.measure, display_name: Measure}
  readers:
    - command: napari-leafseg.read
      filename_patterns: ["*.leafseg"]
      accepts_directories: false
  sample_data:
    - {command: napari-leafseg.rosette, key: rosette, display_name: Rosette}
    - {command: napari-leafseg.annotated_rosette, key: annotated_rosette, display_name: Rosette with labels}
    - {command: napari-leafseg.tray, key: tray, display_name: Tray}
    - {command: napari-leafseg.thermal, key: thermal, display_name: Thermal time-lapse}
    - {command: napari-leafseg.real_tray, key: real_tray, display_name: Real tray by PlantCV (4 MB download)}
  menus:
    napari/layers/segment:
      - command: napari-leafseg.segment
    napari/layers/track:
      - command: napari-leafseg.track
    napari/layers/measure:
      - command: napari-leafseg.measure
